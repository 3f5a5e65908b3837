"""The engine's parameter JSON, and the models and operations that are made from it.

Bad text is a RuntimeError that names its model. The reader takes what Python's JSON reader takes,
where that is one flat object in plain ASCII, and nothing else but C's spellings of numbers.
"""

import json
import re

import torch

from npuport.emulator import machine
from tools.fuzz.sample import Sample

torch.classes.load_library(str(machine.engine() / "lib" / "libacltransformer_torch.so"))

WORDS = [
    *("true", "false", "null", "NaN", "inf", "-0", "1e-400", "4096", "4097", "1E+1", "01", ".5"),
    *("1.", "+1", "0x10", '"@@"', "[@@]", "{@@}", "@@,", "-@@", '"\\u0041"', "1", "2", "3"),
]

_NUMBER = re.compile(rb":\s*-?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")
_DECODER: dict[str, object] = {
    "layerNum": 2,
    "headNum": 4,
    "kvHeadNum": 2,
    "dk": 8,
    "rmsNormEps": 1e-6,
}
_SETTINGS: dict[str, dict[str, object]] = {
    "LlamaModel": _DECODER | {"attentionBias": True, "mlpBias": False},
    "Qwen2Model": _DECODER,
    "Qwen3Model": _DECODER,
    "ChatGlm6BDecoderWithFusionModel": {
        "layerNum": 2,
        "headNum": 4,
        "dk": 8,
        "layerNormEps": 1e-5,
        "residualAddScale": 2.0,
        "gelu": "tanh",
        "transKey": True,
        "beginNormAxis": 2,
    },
    "AddOperation": {"scale": -0.5},
    "LinearOperation": {"hasBias": False},
    "NormOperation": {"layerNormEps": 1e-5},
    "RopeOperation": {},
}


def samples() -> list[Sample]:
    return [
        Sample(f"{name}.json", json.dumps(settings, indent=indent).encode())
        for name, settings in _SETTINGS.items()
        for indent in (None, 1)
    ]


def check(sample: Sample) -> None:
    name = sample.name.removesuffix(".json")
    kind = "ModelTorch" if name.endswith("Model") else "OperationTorch"
    made = getattr(getattr(torch.classes, kind), kind)(name)
    try:
        made.set_param(sample.data)
    except RuntimeError as error:
        assert str(error).startswith(f"{name}: "), "an error does not name its model"
        if "JSON needs" in str(error):
            assert not _is_flat_json(sample.data), "good JSON is rejected"
    else:
        assert _is_flat_json(_NUMBER.sub(b": 0", sample.data)), "bad JSON is taken"


def _is_flat_json(data: bytes) -> bool:
    try:
        found = json.loads(
            data.decode(), parse_int=float, parse_constant=list, object_pairs_hook=tuple
        )
    except (ValueError, RecursionError):
        return False
    return (
        isinstance(found, tuple)
        and not re.search(rb"[\\\x7f-\xff]", data)
        and all(isinstance(value, float | str | bool) for _, value in found)
    )
