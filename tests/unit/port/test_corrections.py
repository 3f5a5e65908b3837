"""What a run shows is rewritten, and the run repeated. The runs here are made up."""

import json
from dataclasses import replace

import pytest

from npuport.cli import main
from npuport.diagnostics import Diagnostic
from npuport.verify import Cause, Failure, Raised, Stage, Verification, harness
from npuport.verify.result import CudaUse, Difference, Divergence

FAILED = (Failure(Cause.PORT_FAILED, Stage.PORT, 1),)
PASSED = Verification("cpu", "emulator", launches=1, compared=1, max_diff=0.0)


@pytest.fixture
def after_runs(make_project, review, monkeypatch):
    """Reviews `source`. Each run finds what is given, until the port has the text `until`."""

    def run(source, until, **found):
        def verify(root, port, command, **options):
            is_fixed = any(until.encode() in content for content in port.values())
            return PASSED if is_fixed else Verification("cpu", "emulator", failures=FAILED, **found)

        monkeypatch.setattr(harness, "verify", verify)
        root = make_project({"main.py": source})
        return root, review(root, "--run", "python main.py")

    return run


@pytest.mark.parametrize(
    ("line", "api", "ported"),
    [
        ("x.to(name())", '"cuda"', "x.to(npu_compat.get_device(name()))"),
        ("f('é', device=d)", '"cuda"', "f('é', device=npu_compat.get_device(d))"),
        ("getattr(x, move)()", ".cuda()", "npu_compat.get_function(getattr(x, move))()"),
        (
            "gpu.synchronize()",
            "torch.cuda.synchronize",
            "npu_compat.get_function(gpu.synchronize)()",
        ),
    ],
)
def test_a_use_of_cuda_that_the_scan_missed_is_rewritten(after_runs, review, line, api, ported):
    use = CudaUse("main.py", 2, api, f"2:{len(line.encode())}")
    root, result = after_runs(f"import torch\n{line}\n", ported, cuda_uses=(use,))
    assert (result.json["status"], result.states) == ("full", {("main.py", 2): "adapted"})
    review(root)
    assert ported in (root / "main.py.npu").read_text()


def test_one_that_cannot_be_rewritten_is_an_open_blocker(after_runs):
    use = CudaUse("main.py", 2, ".cuda()", "0:0")
    _, result = after_runs("import library\nlibrary.run()\n", "no such text", cuda_uses=(use,))
    assert (result.json["status"], result.states) == ("failed", {("main.py", 2): "open"})


NO_LAYOUT = Raised("main.py", 2, "Only contiguous_format or preserve_format is supported.")
NO_INT8 = Diagnostic("refused-dtype", "main.py", 2, 2, {"operator": "aclnnSign", "dtype": "int8"})
NO_FLOAT64 = NO_INT8.replace(fields={"operator": "aclnnSort", "dtype": "float64"})


@pytest.mark.parametrize(
    ("fix", "found"),
    [
        ("channels-last", {"raised": (NO_LAYOUT,)}),
        ("narrow-integers", {"findings": (NO_INT8,)}),
        ("float64", {"findings": (NO_FLOAT64,)}),
        ("float64", {"findings": (Diagnostic("silent-float32", "main.py", 2, 2),)}),
        ("recurrent", {"findings": (Diagnostic("ignored-dropout", "main.py", 2, 2),)}),
    ],
)
def test_a_fix_that_a_run_calls_for_is_added(after_runs, fix, found):
    root, result = after_runs("import library\nlibrary.run()\n", f'@_fix("{fix}")', **found)
    assert result.json["status"] == "full"
    assert json.loads((root / "npu_port.json").read_text())["fixes"] == [fix]
    assert "import npu_compat" in (root / "main.py.npu").read_text()


@pytest.mark.parametrize(("how", "fixes"), [("autocast", ["autocast"]), ("value", [])])
def test_a_librarys_autocast_that_stayed_off_is_fixed(after_runs, how, fixes):
    difference = Difference("main.py", 0, "output", "Net", 0.1, 0.01, False)
    first = Divergence(difference, how, "on", "off", "main.py", 2)
    source = "import library, torch\nlibrary.run(torch.ones(1).cuda())\n"
    root, result = after_runs(source, '@_fix("autocast")', divergence=first)
    assert result.json["status"] == ("full" if fixes else "failed")
    assert json.loads((root / "npu_port.json").read_text()).get("fixes", []) == fixes


def test_float64_that_an_edit_removes_needs_no_fix(after_runs):
    source = "import torch\ntorch.from_numpy(table).cuda().sort()\n"
    root, result = after_runs(source, "npu_compat.narrow(", findings=(NO_FLOAT64,))
    assert result.json["status"] == "full"
    assert json.loads((root / "npu_port.json").read_text())["fixes"] == []


def test_an_applied_port_with_the_float64_fix_has_no_blocker(after_runs, review):
    source = "import torch\ny = f(x).double() @ w\nz = torch.from_numpy(table).cuda() @ y\n"
    below_the_import = NO_FLOAT64.replace(line=3, end_line=3)
    root, result = after_runs(source, '@_fix("float64")', findings=(below_the_import,))
    assert result.states == {("main.py", 2): "adapted", ("main.py", 3): "adapted"}
    assert "narrow" not in (root / "main.py.npu").read_text()
    assert main(["apply", str(root)]) == 0
    assert review(root).states == {}


@pytest.mark.parametrize("used", [False, True])
def test_a_line_that_names_float8_is_reached_only_if_a_tensor_has_it(
    make_project, review, monkeypatch, used
):
    run = replace(PASSED, reached={"main.py": frozenset({1, 2})}, used_float8=used)
    monkeypatch.setattr(harness, "verify", lambda *args, **options: run)
    root = make_project({"main.py": "import torch\nd = torch.float8_e5m2 if small else None\n"})
    [blocker] = review(root, "--run", "python main.py").json["blockers"]
    assert (blocker["state"], blocker["reached"]) == ("open", used)
