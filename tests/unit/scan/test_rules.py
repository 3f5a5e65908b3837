"""Each rule is held to the example in its own documentation."""

import ast

import pytest

from npuport.scan import rules

RULES = rules()


def findings(found):
    listed = [blocker.finding for blocker in (*found.blockers, *found.advice)]
    return [*listed, *found.guarded, *found.broken]


@pytest.mark.parametrize("rule", RULES.values(), ids=RULES)
def test_its_example_is_found_and_ported_as_shown(scanned, rule):
    found = scanned({rule.example_file: rule.before}, rule.example_chip)
    assert rule.name in {finding.rule for finding in findings(found)}
    if not rule.after:
        assert all(b.state == "open" for b in found.blockers if b.finding.rule == rule.name)
        return
    ported_file = found.ported_files[rule.example_file].content.decode()
    lines = [line for line in ported_file.splitlines() if line and line != "import npu_compat"]
    assert lines == [line for line in rule.after.splitlines() if line]
    assert not scanned({rule.example_file: ported_file}, rule.example_chip).ported_files


@pytest.mark.parametrize(
    ("code", "rule"),
    [
        ("torch.ops.aten._weight_int4pack_mm.default(x, w)", "cuda-only-api"),
        (
            "class A:\n  def __init__(self, device=0): self.device = device\n"
            "class B(A):\n  def move(self, x): return x.to(self.device)",
            "device-index",
        ),
    ],
)
def test_what_does_not_say_cuda_is_found(scanned, code, rule):
    [blocker] = scanned({"main.py": f"import torch\n{code}\n"}).blockers
    assert blocker.finding.rule == rule


@pytest.mark.parametrize(
    "code", ["a, b.is_cuda = 1, 2", "del b.is_cuda", "for b.is_cuda in a: pass"]
)
def test_what_is_assigned_does_not_become_a_call(scanned, code):
    ported_file = scanned({"main.py": f"x.cuda()\n{code}\n"}).ported_files["main.py"]
    assert ported_file.content.decode().endswith(f"\n{code}\n")


def test_a_string_is_nothing_to_move(scanned):
    assert not scanned({"main.py": '"cuda".cuda(0)\n'}).ported_files


def test_each_is_documented_in_chinese_too():
    for name, rule in rules("zh").items():
        assert rule.problem != RULES[name].problem
        assert len(rule.steps) == len(RULES[name].steps), name


@pytest.mark.parametrize(
    "code",
    [
        "for x in rows:\n    total += x.item()",
        "for n in steps:\n    model(x).backward()\n    if n % 10 == 0:\n        print(x.item())",
        "both = torch.cat([cached_images, images])",
        "y = torch.nn.functional.silu(x) + x",
        "y = torch.rsqrt(x)",
    ],
)
def test_look_alikes_get_no_advice(scanned, code):
    assert not scanned({"main.py": f"import torch\n{code}\n"}).advice


def test_each_file_of_a_rule_is_in_the_list(repository):
    files = repository.glob("src/scan/rules/*/*.cpp")
    assert {file.stem.replace("_", "-") for file in files} <= set(RULES)


def test_each_listed_name_can_be_imported_on_its_own(scanned, repository):
    rows = (repository / "data/scan/torch_names.tsv").read_text().splitlines()
    names = [row.split("\t")[0].rpartition(".") for row in rows if row.startswith("torch.")]
    files = {
        f"file{number}.py": f"from {module} import {name}\n{name}()\n"
        for number, (module, _, name) in enumerate(names)
    }
    ported_files = [ported_file.content for ported_file in scanned(files).ported_files.values()]
    assert b"from npu_compat import nvtx_mark as mark\nmark()\n" in ported_files
    for ported_file in ported_files:
        ast.parse(ported_file)


def test_a_class_with_its_own_cuda_method_is_not_moved(scanned):
    code = "class Fish:\n    def cuda(self):\n        pass\nFish().cuda()\nx.cuda()\n"
    [blocker] = scanned({"main.py": code}).blockers
    assert blocker.after == "npu_compat.to_device(x)"
