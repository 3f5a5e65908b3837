"""Each kind of patch with the default gate: applied on the emulator, and skipped with no NPU."""

import json

import pytest

HEAD = """
from npuport.patch import D, L, NPUPatchHelper, NPUVariablePatcher
from npuport.patch import inject_module_alias, print_patch_summary
from speech import CODECS, OPTIONS, Decoder
"""
MODULES = {
    "speech.__init__": """
        class Decoder: pass
        OPTIONS, CODECS = {"beam": 4}, ["wav"]
    """,
    "speech.backends.cpu": "",
    "speech_npu.backend": "class Backend: pass",
    "speech_npu.streaming": "",
    "speech_npu.decoder": """
        from npuport.patch import NPUPatchHelper
        class Batched(NPUPatchHelper["speech:Decoder"]):
            batched = True
    """,
    "speech_npu.codecs": """
        from npuport.patch import L, NPUVariablePatcher
        class MoreCodecs(NPUVariablePatcher):
            L("aac") >> "speech:CODECS"
    """,
}
EXAMPLES = {
    "variables": """
tuned, lossless = {"fused": True, "streams": 2}, ["flac", "alac"]
class Tuning(NPUVariablePatcher):
    D(tuned) >> OPTIONS
    L(lossless) >> CODECS
Tuning.apply_patch()
""",
    "members": """
class Warm(NPUPatchHelper[Decoder]):
    def warm_up(self): pass
    @classmethod
    def on_device(cls): return cls()
Warm.apply_patch()
print_patch_summary()
""",
    "alias": """
inject_module_alias(
    source_module_name="speech_npu.backend", target_module_name="speech.backends.npu"
)
from speech.backends.npu import Backend
""",
    "together": """
inject_module_alias("speech_npu.streaming", "speech.backends.streaming")
class Chunked(NPUPatchHelper[Decoder]):
    def feed(self, chunk): pass
class Streaming(NPUVariablePatcher):
    sizes, lossy = {"chunk": 160}, ["opus"]
    D(sizes) >> OPTIONS
    L(lossy) >> CODECS
Chunked.apply_patch()
Streaming.apply_patch()
""",
    "plugin": """
from npuport.patch import bootstrap_default_aliases
from speech_npu.codecs import MoreCodecs
from speech_npu.decoder import Batched
bootstrap_default_aliases()
Batched.apply_patch()
MoreCodecs.apply_patch()
print_patch_summary()
""",
}
# Runs each example on a fresh library, and prints the effects.
DRIVER = """
import contextlib, importlib, io, json, sys
import speech
report = {}
for name, code in json.loads(sys.argv[1]).items():
    importlib.reload(speech)
    scope = {"__name__": "example"}
    with contextlib.redirect_stdout(io.StringIO()) as output:
        exec(code, scope)
    report[name] = {
        "output": output.getvalue(),
        "variables": [dict(speech.OPTIONS), list(speech.CODECS)],
        "members": [key for key in vars(speech.Decoder) if not key.startswith("_")],
        "aliases": {
            key: module.__name__ for key, module in sys.modules.items()
            if key.startswith("speech.") and key != module.__name__
        },
    }
    for patch in scope.values():
        if hasattr(patch, "_patch"):
            patch.undo_patch()
print(json.dumps(report))
"""
ARGUMENTS = ("-c", DRIVER, json.dumps({name: HEAD + code for name, code in EXAMPLES.items()}))


@pytest.fixture(scope="module", autouse=True)
def _library_and_plugin(environment):
    environment.add(MODULES)


def test_each_example_has_its_effect(environment):
    run = environment.run("-m", "npuport", "run", "--emulate", environment.python, *ARGUMENTS)
    variables, members, alias, together, plugin = json.loads(run.stdout).values()

    options = {"beam": 4, "fused": True, "streams": 2}
    assert variables["variables"] == [options, ["wav", "flac", "alac"]]
    assert variables["output"].splitlines() == [
        "Applying Tuning...",
        "✓ Merge tuned -> OPTIONS",
        "✓ Extend lossless -> CODECS",
        "✓ Tuning completed (2 operations)",
    ]

    assert members["members"] == ["warm_up", "on_device"]
    assert members["output"].splitlines() == [
        " NPU Patch Summary ".center(51, "="),
        "1. Target: speech.Decoder",
        "   Patch : Warm",
        "   Changes:",
        "     - added    callable    warm_up",
        "     - added    classmethod on_device",
        "=" * 51,
    ]

    assert alias["aliases"] == {"speech.backends.npu": "speech_npu.backend"}

    assert "speech.backends.streaming" in together["aliases"]
    assert together["members"] == ["feed"]
    assert together["variables"] == [{"beam": 4, "chunk": 160}, ["wav", "opus"]]

    assert plugin["members"] == ["batched"]
    assert plugin["variables"] == [{"beam": 4}, ["wav", "aac"]]
    assert "Patch : MoreCodecs" in plugin["output"]


def test_with_no_npu_the_patches_are_skipped_and_say_why(environment):
    report = json.loads(environment.run(*ARGUMENTS, ASCEND_RT_VISIBLE_DEVICES="").stdout)
    del report["alias"]  # An alias has no gate.
    for effects in report.values():
        assert effects["members"] == []
        assert effects["variables"] == [{"beam": 4}, ["wav"]]
        assert "(no NPU: torch_npu " in effects["output"]
