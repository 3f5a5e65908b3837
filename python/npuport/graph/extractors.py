"""Extractors: each knows a kind of model, and how to call it once."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import torch

from npuport.graph.exec_observer.exec_dag import ComputationGraph, trace_to_graph
from npuport.graph.exec_observer.exec_trace import trace_module
from npuport.graph.known_values import KnownValues
from npuport.graph.model_inputs import candidates, is_prompted, parameters_of
from npuport.graph.trials import first_that_runs
from npuport.language import tr

Inputs = tuple[Sequence[Any], Mapping[str, Any]]

# A model takes its cache under the name that it gives it, which depends on transformers' release.
_CACHE_NAMES = ("cache", "past_key_values", "cache_params")


class BaseExtractor(ABC):
    """Subclasses give `create`, `target_module` and `dummy_inputs`."""

    backward = False
    """Whether the backward pass is traced too."""

    @staticmethod
    @abstractmethod
    def create(*args: Any, **kwargs: Any) -> "BaseExtractor": ...

    @property
    @abstractmethod
    def target_module(self) -> torch.nn.Module: ...

    @property
    @abstractmethod
    def dummy_inputs(self) -> Inputs:
        """The positional and the keyword arguments of the call."""

    def extract_dag(self) -> ComputationGraph:
        """Call the model once, in the training and grad modes that it is in."""
        return self._post_process_dag(self._extract_raw_dag())

    def _extract_raw_dag(self) -> ComputationGraph:
        args, kwargs = self.dummy_inputs
        trace = trace_module(self.target_module, args=args, kwargs=kwargs, backward=self.backward)
        return trace_to_graph(trace)

    def _post_process_dag(self, graph: ComputationGraph) -> ComputationGraph:
        """A hook for subclasses. Views need no removing: they were never nodes."""
        return graph


class NativeModuleExtractor(BaseExtractor):
    """For any module, with the arguments to call it with."""

    def __init__(self, module: torch.nn.Module, inputs: Inputs, backward: bool) -> None:
        if not isinstance(module, torch.nn.Module):
            raise TypeError(
                tr("module must be a torch.nn.Module, not {kind}", kind=type(module).__name__)
            )
        if not isinstance(inputs[0], tuple | list):
            raise TypeError(
                tr("args must be a tuple such as (x,), not {kind}", kind=type(inputs[0]).__name__)
            )
        self._module = module
        self._inputs = inputs
        self.backward = backward

    @staticmethod
    def create(
        module: torch.nn.Module,
        args: Sequence[Any] = (),
        kwargs: Mapping[str, Any] | None = None,
        *,
        backward: bool = False,
    ) -> "NativeModuleExtractor":
        return NativeModuleExtractor(module, (args, kwargs or {}), backward)

    @property
    def target_module(self) -> torch.nn.Module:
        return self._module

    @property
    def dummy_inputs(self) -> Inputs:
        return self._inputs


class TransformerExtractor(BaseExtractor):
    """For a model of transformers."""

    def __init__(
        self,
        model: Any,
        tokenizer: Any,
        decode: bool,
        backward: bool,
        load: Callable[[str], Any] | None = None,
    ) -> None:
        self._load = load
        self._model = model
        self._tokenizer = tokenizer
        self._decode = decode
        self.backward = backward

    @staticmethod
    def create(
        model: torch.nn.Module,
        tokenizer: Any = None,
        *,
        decode: bool = False,
        backward: bool = False,
    ) -> "TransformerExtractor":
        """The prompt is a full stop, or with no tokenizer eight tokens. Images and sound are 0.

        With `decode`, the prompt fills a KV cache, and the step after it is what is traced.
        """
        return TransformerExtractor(model, tokenizer, decode, backward)

    @property
    def target_module(self) -> torch.nn.Module:
        model: torch.nn.Module = self._model
        return model

    @property
    def dummy_inputs(self) -> Inputs:
        model = self._model
        tokens = [0] * 8 if self._tokenizer is None else self._tokenizer(".")["input_ids"]
        ways = candidates(model, tokens, self._load)
        if self._decode and "decoder_input_ids" not in parameters_of(model):
            ways = ways[-1:] if is_prompted(model) else ways  # The step reads no image.
        inputs = first_that_runs(model, ways)
        if not self._decode:
            if "use_cache" in parameters_of(model):
                # With no cache and no mask, transformers reads positions, which meta tensors lack.
                inputs["use_cache"] = model.device.type == "meta"
            return (), inputs
        with torch.no_grad():
            output = model(**inputs, use_cache=True)
        step = {name: value for name, value in output.items() if name in _CACHE_NAMES}
        if not step:
            raise ValueError(tr("{kind} gives no cache to decode with", kind=type(model).__name__))
        if "decoder_input_ids" in inputs:
            step["encoder_outputs"] = (output["encoder_last_hidden_state"],)
            return (), {"decoder_input_ids": inputs["decoder_input_ids"], **step, "use_cache": True}
        return (), {"input_ids": inputs["input_ids"][:, -1:], **step, "use_cache": True}

    def _extract_raw_dag(self) -> ComputationGraph:
        with values_on(self._model.device):
            graph = super()._extract_raw_dag()
        modules = self._model.named_modules()
        towers = [path for path, module in modules if path and hasattr(module, "main_input_name")]
        if not self._decode and (missed := untraced(graph, towers)):
            graph.graph["untraced"] = missed
        return graph


def values_on(device: torch.device) -> AbstractContextManager[None]:
    return KnownValues().followed() if device.type == "meta" else nullcontext()


def untraced(graph: ComputationGraph, paths: Iterable[str]) -> list[str]:
    """The outermost of these modules of which nothing ran."""
    ran = {node.operator.module for node in graph.iter_nodes()}
    found: list[str] = []
    for path in paths:
        is_inner = any(path.startswith(f"{outer}.") for outer in found)
        if not is_inner and not any(f"{inner}.".startswith(f"{path}.") for inner in ran):
            found.append(path)
    return found


class TransformerAutoExtractor(TransformerExtractor):
    """For any model of transformers, by its name on the Hugging Face Hub or its folder."""

    @staticmethod
    def create(  # type: ignore[override]
        model_path: str,
        trust_remote_code: bool = False,
        device: str = "cpu",
        revision: str = "main",
        *,
        decode: bool = False,
        backward: bool = False,
    ) -> TransformerExtractor:
        """On the device `meta`, the config alone is read, so a model of any size can be traced."""
        import transformers

        options: dict[str, Any] = {"trust_remote_code": trust_remote_code, "revision": revision}

        def load(auto: str) -> Any:
            return getattr(transformers, auto).from_pretrained(model_path, **options)

        config = load("AutoConfig")
        kind = _model_class(config, trust_remote_code)
        is_auto = hasattr(kind, "from_config")
        if device == "meta":
            with torch.device("meta"):
                if is_auto:
                    model = kind.from_config(config, trust_remote_code=trust_remote_code)
                else:
                    model = kind._from_config(config)
            return TransformerExtractor(model.to("meta").eval(), None, decode, backward, load)
        model = kind.from_pretrained(model_path, **(options if is_auto else {"revision": revision}))
        reads_text = "input_ids" in parameters_of(model)
        tokenizer = load("AutoTokenizer") if reads_text else None
        return TransformerExtractor(model.to(device), tokenizer, decode, backward, load)


def _model_class(config: Any, trust_remote_code: bool) -> Any:
    """The class that the checkpoint was saved from, or the auto class that finds it."""
    import transformers

    name = (config.architectures or [""])[0]
    remote = getattr(config, "auto_map", None) or {}
    autos = [
        auto for auto in remote if auto.startswith("AutoModel") and hasattr(transformers, auto)
    ]
    if trust_remote_code and autos:
        # Of several for one class, that of a language model.
        best = max(autos, key=lambda auto: (remote[auto].endswith(f".{name}"), "CausalLM" in auto))
        return getattr(transformers, best)
    kind = getattr(transformers, name, None)
    if isinstance(kind, type) and issubclass(kind, transformers.PreTrainedModel):
        return kind
    if type(config) in transformers.MODEL_FOR_CAUSAL_LM_MAPPING and not getattr(
        config, "is_encoder_decoder", False
    ):
        return transformers.AutoModelForCausalLM
    return transformers.AutoModel
