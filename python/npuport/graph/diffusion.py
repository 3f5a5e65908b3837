"""The extractors for diffusers: of one model, or of a pipeline with all of its models."""

import importlib
import inspect
from typing import Any

import torch

from npuport.graph.diffusion_inputs import candidates
from npuport.graph.exec_observer.exec_dag import ComputationGraph
from npuport.graph.extractors import BaseExtractor, Inputs, untraced, values_on
from npuport.graph.model_inputs import black_image
from npuport.graph.trials import Keywords, first_that_runs
from npuport.language import tr

_PICTURE_SIDE = 512


class _Pipeline(torch.nn.Module):
    """A pipeline is no module. This one holds its models under their names, and calls it."""

    def __init__(self, pipeline: Any) -> None:
        super().__init__()
        self.pipeline = pipeline
        for name, part in pipeline.components.items():
            if isinstance(part, torch.nn.Module):
                self.add_module(name, part)

    def forward(self, **inputs: Any) -> Any:
        return self.pipeline(**inputs)


class DiffusersExtractor(BaseExtractor):
    """For a loaded model or pipeline of diffusers. A pipeline takes one step of denoising."""

    def __init__(self, target: Any, backward: bool) -> None:
        is_model = isinstance(target, torch.nn.Module)
        if backward and not is_model:
            raise ValueError(tr("a pipeline has no backward; give the folder of one of its models"))
        self._target = target
        self._module = target if is_model else _Pipeline(target)
        self.backward = backward

    @staticmethod
    def create(target: Any, *, backward: bool = False) -> "DiffusersExtractor":
        return DiffusersExtractor(target, backward)

    @property
    def target_module(self) -> torch.nn.Module:
        return self._module

    @property
    def dummy_inputs(self) -> Inputs:
        if self._module is self._target:
            return (), first_that_runs(self._target, candidates(self._target))
        return (), _pipeline_inputs(self._target)

    def _extract_raw_dag(self) -> ComputationGraph:
        with values_on(self._target.device):
            graph = super()._extract_raw_dag()
        graph.graph["modules"][""] = type(self._target).__name__
        if self._module is not self._target:
            parts = [name for name, _ in self._module.named_children()]
            if missed := untraced(graph, parts):
                graph.graph["untraced"] = missed
        return graph


class DiffusersAutoExtractor(DiffusersExtractor):
    """For a pipeline or a model of diffusers, by its name on the Hugging Face Hub or its folder."""

    @staticmethod
    def create(
        model_path: str, device: str = "cpu", *, backward: bool = False
    ) -> DiffusersExtractor:
        """On the device `meta`, no weights are read."""
        diffusers = importlib.import_module("diffusers")
        try:
            index = diffusers.DiffusionPipeline.load_config(model_path)
        except OSError:
            config = diffusers.UNet2DModel.load_config(model_path)  # Any class reads any's.
            kind = _class_named("diffusers", config.get("_class_name"))
            return DiffusersExtractor(_part(kind, model_path, "", device), backward)
        kind = _class_named("diffusers", index.get("_class_name"))
        parts: dict[str, Any] = {}
        for name in inspect.signature(kind).parameters:
            match index.get(name):
                case _ if name == "safety_checker":  # It reads the values of the picture.
                    parts[name] = None
                case [str(library), str(part)]:
                    parts[name] = _part(_class_named(library, part), model_path, name, device)
                case [None, None]:
                    parts[name] = None
                case setting if name in index:
                    parts[name] = False if name == "requires_safety_checker" else setting
        pipeline = kind(**parts)
        pipeline.set_progress_bar_config(disable=True)
        return DiffusersExtractor(pipeline, backward)


def _class_named(library: str, name: object) -> Any:
    """A checkpoint may come from anyone, so it can name only the classes of the two libraries."""
    module: object = getattr(importlib.import_module("diffusers.pipelines"), library, None)
    if library in ("diffusers", "transformers"):
        module = importlib.import_module(library)
    kind = getattr(module, str(name), None)
    if not isinstance(kind, type):
        raise ValueError(
            tr(
                "{library} has no class {name}; for a checkpoint's own code, give FILE.py:CALLABLE",
                library=library,
                name=name,
            )
        )
    return kind


def _part(kind: Any, path: str, subfolder: str, device: str) -> Any:
    if not issubclass(kind, torch.nn.Module):
        return kind.from_pretrained(path, subfolder=subfolder)
    # diffusers loads its own models in float32, and transformers' must agree with them.
    if hasattr(kind, "load_config"):
        if device != "meta":
            return kind.from_pretrained(path, subfolder=subfolder).to(device)
        with torch.device("meta"):
            model = kind.from_config(kind.load_config(path, subfolder=subfolder))
    elif device != "meta":
        return kind.from_pretrained(path, subfolder=subfolder).to(device, torch.float32)
    else:
        config = kind.config_class.from_pretrained(path, subfolder=subfolder)
        with torch.device("meta"):
            model = kind._from_config(config, dtype=torch.float32)
    return model.to("meta").eval()


def _pipeline_inputs(pipeline: Any) -> Keywords:
    """A full stop, and a black image where it starts from one. Sizes are the pipeline's own."""
    inputs: Keywords = {"prompt": ".", "class_labels": [0], "output_type": "pt"}
    inputs |= {"num_inference_steps": 1, "strength": 1.0}
    inputs |= dict.fromkeys(("image", "mask_image", "control_image"), black_image(_PICTURE_SIDE))
    takes = inspect.signature(pipeline.__call__).parameters
    return {name: value for name, value in inputs.items() if name in takes}
