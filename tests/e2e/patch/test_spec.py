"""The examples of ../shared/specs/patch.txt, on the emulator and with no NPU."""

import json
from pathlib import Path

import pytest

SPEC = Path(__file__).resolve().parents[4] / "shared" / "specs" / "patch.txt"
DRIVER = Path(__file__).with_name("spec_examples.py")
SETTINGS = {"kept": 1, "npu_enabled": True, "device_count": 8}

pytestmark = pytest.mark.skipif(not SPEC.exists(), reason="needs the specification")


@pytest.fixture(scope="module", autouse=True)
def _what_the_examples_name(environment):
    environment.add(
        {
            "some_library": """
                class ModelClass: pass
                CONFIG_DICT, TRAINING_CONFIG = {"kept": 1}, {"kept": 1}
                MODEL_LIST, SUPPORTED_MODELS = ["kept"], ["kept"]
            """,
            "verl.workers.sharding_manager.base": "",
            "verl_npu.workers.npu_worker": "class NPUWorker: pass",
            "verl_npu.workers.hybrid_tp_config": "",
            "verl_npu.module_injection": "from npuport.patch import bootstrap_default_aliases",
            "verl_npu.patch_util": "from npuport.patch import print_patch_summary",
            "verl_npu.my_module_patches": """
                from npuport.patch import NPUPatchHelper
                class ModelPatch(NPUPatchHelper["some_library:ModelClass"]):
                    from_plugin = True
            """,
            "verl_npu.my_variable_patches": """
                from npuport.patch import L, NPUVariablePatcher
                class ConfigPatch(NPUVariablePatcher):
                    L("from_plugin") >> "some_library:MODEL_LIST"
            """,
        }
    )


def test_each_example_has_its_stated_effect(environment):
    run = environment.run("-m", "npuport", "run", "--emulate", environment.python, DRIVER, SPEC)
    variables, members, alias, together, plugin = json.loads(run.stdout).values()
    spec = SPEC.read_text()

    assert variables["variables"]["CONFIG_DICT"] == SETTINGS
    assert variables["variables"]["MODEL_LIST"] == ["kept", "qwen-npu", "deepseek-npu"]
    assert f"\n\n{variables['output']}\n" in spec

    assert members["members"] == ["enable_npu", "create_npu_model"]
    assert f"\n\n{members['output']}\n" in spec

    assert alias["aliases"] == {"verl.workers.npu_worker": "verl_npu.workers.npu_worker"}

    assert "verl.workers.sharding_manager.hybrid_tp_config" in together["aliases"]
    assert together["members"] == ["enable_npu_training"]
    assert together["variables"]["TRAINING_CONFIG"] == SETTINGS
    assert together["variables"]["SUPPORTED_MODELS"] == ["kept", "qwen2-npu", "deepseek-npu"]

    assert plugin["members"] == ["from_plugin"]
    assert plugin["variables"]["MODEL_LIST"] == ["kept", "from_plugin"]
    assert "Patch : ConfigPatch" in plugin["output"]


def test_with_no_npu_the_patches_are_skipped_and_say_why(environment):
    report = json.loads(environment.run(DRIVER, SPEC, ASCEND_RT_VISIBLE_DEVICES="").stdout)
    del report["alias"]  # An alias has no gate.
    for effects in report.values():
        assert effects["members"] == []
        assert [len(value) for value in effects["variables"].values()] == [1] * 4
        assert "(no NPU: torch_npu " in effects["output"]
