"""Extractors: each knows a kind of model, and how to call it once."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any

import torch

from npuport.graph.exec_observer.exec_dag import ComputationGraph, trace_to_graph
from npuport.graph.exec_observer.exec_trace import trace_module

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
            raise TypeError(f"module must be a torch.nn.Module, not {type(module).__name__}")
        if not isinstance(inputs[0], tuple | list):
            raise TypeError(f"args must be a tuple such as (x,), not {type(inputs[0]).__name__}")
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
    """For a language model of transformers."""

    def __init__(self, model: Any, tokenizer: Any, decode: bool, backward: bool) -> None:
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
        """The prompt is a full stop, or with no tokenizer eight tokens.

        With `decode`, the prompt fills a KV cache, and the step after it is what is traced.
        """
        return TransformerExtractor(model, tokenizer, decode, backward)

    @property
    def target_module(self) -> torch.nn.Module:
        model: torch.nn.Module = self._model
        return model

    @property
    def dummy_inputs(self) -> Inputs:
        tokens = [0] * 8 if self._tokenizer is None else self._tokenizer(".")["input_ids"]
        prompt = torch.tensor([tokens], device=self._model.device)
        if not self._decode:
            # With no cache and no mask, transformers reads the positions, which meta tensors lack.
            return (), {"input_ids": prompt, "use_cache": prompt.is_meta}
        with torch.no_grad():
            output = self._model(input_ids=prompt, use_cache=True)
        cache = {name: value for name, value in output.items() if name in _CACHE_NAMES}
        if not cache:
            raise ValueError(f"{type(self._model).__name__} gives no cache to decode with")
        return (), {"input_ids": prompt[:, -1:], **cache, "use_cache": True}


class TransformerAutoExtractor(TransformerExtractor):
    """For a causal language model, by its name on the Hugging Face Hub or its folder."""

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
        from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer

        options: dict[str, Any] = {"trust_remote_code": trust_remote_code, "revision": revision}
        model: Any
        if device == "meta":
            config = AutoConfig.from_pretrained(model_path, **options)
            with torch.device("meta"):
                model = AutoModelForCausalLM.from_config(
                    config, trust_remote_code=trust_remote_code
                )
            return TransformerExtractor(model.eval(), None, decode, backward)
        model = AutoModelForCausalLM.from_pretrained(model_path, **options)
        tokenizer = AutoTokenizer.from_pretrained(model_path, **options)
        return TransformerExtractor(model.to(device), tokenizer, decode, backward)
