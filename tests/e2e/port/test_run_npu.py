"""run_npu.py, with and without namespaces, where npuport is not installed."""

import os
import signal
import subprocess
import sys

import pytest
from tests.restricted import on_machines, restricted

EVERYWHERE = on_machines("plain", "unprivileged", "container")


@pytest.fixture
def ported(make_project, review):
    """A project ported by hand, so that no torch is needed to tell port from original."""

    def make(files):
        root = make_project(
            {
                "pkg/__init__.py": "",
                "pkg/which.py": "NAME = 'original'\n",
                "pkg/which.py.npu": "NAME = 'port'\n",
                "config.yaml": "original",
                "config.yaml.npu": "port",
                **files,
            }
        )
        review(root)
        return root

    return make


SHOW = """\
import pathlib, subprocess, sys
root = pathlib.Path(__file__).resolve().parents[1]
sys.path.insert(0, str(root))
from pkg import which
config = (root / "config.yaml").read_text()
print(which.NAME, config, open(sys.argv[1]).read(), sys.argv[2:], flush=True)
subprocess.run([sys.executable, "-c", "from pkg import which; print(which.NAME)"])
sys.exit(7)
"""


@EVERYWHERE
@pytest.mark.parametrize("cwd", ["project", "project/tools", ".", "elsewhere"])
def test_scripts_subprocesses_and_configs_see_the_ported_files(
    ported, bare, tmp_path, cwd, machine
):
    root = ported({"tools/show.py": SHOW})
    (tmp_path / "elsewhere").mkdir()
    words = ["tools/show.py", root / "config.yaml", "--model", "a b"]
    run = bare(*machine, "python", root / "run_npu.py", *words, cwd=cwd, PYTHONPATH=str(root))
    assert (run.returncode, run.stdout) == (7, "port port port ['--model', 'a b']\nport\n")


@EVERYWHERE
@pytest.mark.parametrize(
    "words", [["go.sh"], ["-m", "pkg.main", "--flag"], ["cat", "config.yaml"]], ids=str
)
def test_shell_scripts_modules_and_programs(ported, bare, words, machine):
    root = ported({"go.sh": "cat config.yaml", "pkg/main.py": "from .which import *; print(NAME)"})
    assert bare(*machine, "python", "run_npu.py", *words, cwd=root).stdout.strip() == "port"


WRITE = """\
import os, pathlib, shutil
shutil.rmtree("out")
os.makedirs("out/run")
pathlib.Path("out/run/model.pt").write_text("weights")
os.symlink(os.path.abspath("out/run"), "out/latest")
with open("log.txt", "a") as log:
    log.write("second")
pathlib.Path("state.tmp").write_text("new")
os.replace("state.tmp", "state.txt")
pathlib.Path("config.tmp").write_text("saved")
os.replace("config.tmp", "config.yaml")
pathlib.Path("../made.txt").write_text(pathlib.Path("../data/in.txt").read_text())
raise SystemExit(1)
"""


@EVERYWHERE
def test_what_a_program_writes_ends_up_in_the_project(ported, bare, snapshot, tmp_path, machine):
    root = ported({"write.py": WRITE, "log.txt": "first ", "state.txt": "old", "out/old": "x"})
    (tmp_path / "data").mkdir()
    (tmp_path / "data/in.txt").write_text("beside")
    before = snapshot(root)
    assert bare(*machine, "python", "run_npu.py", "--scratch", "write.py", cwd=root).returncode == 1
    assert snapshot(root) == before
    assert not (tmp_path / "made.txt").exists()

    assert bare(*machine, "python", "run_npu.py", "write.py", cwd=root).returncode == 1
    del before["out/old"]
    assert snapshot(root) == before | {
        "out/run": False,
        "out/run/model.pt": b"weights",
        "out/latest": False,
        "log.txt": b"first second",
        "state.txt": b"new",
        "config.yaml.npu": b"saved",
    }
    assert (root / "out/latest").readlink() == root / "out/run"
    assert (tmp_path / "made.txt").read_text() == "beside"


JOB = """\
import os, pathlib, shutil, sys
shutil.rmtree("samples")
os.makedirs("samples")
pathlib.Path("model.pt").write_text(sys.argv[1])
if sys.argv[1] == "first":
    os.rename("model.pt", "released.pt")
pathlib.Path("best.txt").write_text(str(pathlib.Path("model.pt").resolve()))
"""


@EVERYWHERE
def test_moves_deletions_and_saved_paths_hold(ported, bare, machine):
    root = ported({"job.py": JOB, "model.pt": "", **{f"samples/{n}.png": "" for n in range(2500)}})
    for turn in ("first", "second"):
        assert bare(*machine, "python", "run_npu.py", "job.py", turn, cwd=root).returncode == 0
        assert list((root / "samples").iterdir()) == []
    assert [(root / name).read_text() for name in ("released.pt", "model.pt")] == [
        "first",
        "second",
    ]
    assert (root / "best.txt").read_text() == str(root / "model.pt")


@on_machines("plain", "container")
@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_output_is_there_at_once_and_survives_an_interrupted_run(ported, bare, ending, machine):
    code = "import time; open('saved', 'w').write('x'); print(flush=True); time.sleep(600)"
    root = ported({"wait.py": code})
    with subprocess.Popen(
        [*machine, sys.executable, "run_npu.py", "wait.py"],
        cwd=root,
        stdout=subprocess.PIPE,
        start_new_session=True,
    ) as run:
        run.stdout.readline()
        assert bare(*machine, "python", "run_npu.py", "cat", "saved", cwd=root).stdout == "x"
        assert (root / "config.yaml").read_text() == "original"
        os.killpg(run.pid, ending)
        assert run.wait() == -ending
    assert (root / "saved").read_text() == "x"


@EVERYWHERE
def test_byte_code_never_passes_for_the_other_side(ported, bare, machine):
    root = ported({"same.py": "print('nccl')", "same.py.npu": "print('hccl')"})
    for name in ("same.py", "same.py.npu"):
        os.utime(root / name, (1e9, 1e9))
    plain, port = ["python"], [*machine, "python", "run_npu.py"]
    printed = [bare(*how, "-m", "same", cwd=root).stdout for how in (plain, port, plain)]
    assert printed == ["nccl\n", "hccl\n", "nccl\n"]


@EVERYWHERE
def test_a_nested_shell_script_sees_the_port(ported, bare, machine):
    root = ported(
        {"go.sh": "source env.sh; echo $SIDE", "env.sh": "SIDE=a", "env.sh.npu": "SIDE=b"}
    )
    assert bare(*machine, "python", "run_npu.py", "go.sh", cwd=root).stdout == "b\n"


def test_the_original_is_never_run_in_the_ports_place(ported, bare):
    machine = restricted("namespaces,ptrace")
    run = bare(*machine, "python", "run_npu.py", "cat", "config.yaml", cwd=ported({}))
    assert (run.returncode, run.stdout) == (2, "")
    assert "npuport apply" in run.stderr


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([], "nothing to run"),
        (["absent.py"], "no such script"),
        (["--model", "config.yaml"], "go together"),
        (["--model", "absent.pt", "--input", "config.yaml"], "no such file: absent.pt"),
    ],
)
def test_bad_usage(ported, bare, snapshot, words, message):
    root = ported({})
    before = snapshot(root)
    run = bare("python", "run_npu.py", *words, cwd=root)
    assert run.returncode == 2
    assert message in run.stderr
    assert snapshot(root) == before


def test_a_stale_ported_file_is_rejected(ported, bare):
    root = ported({})
    (root / "config.yaml").write_text("changed")
    run = bare("python", "run_npu.py", "true", cwd=root)
    assert run.returncode == 2
    assert "config.yaml has changed" in run.stderr


NET = """\
import torch

class Net(torch.nn.Module):
    def forward(self, x):
        return x.cuda() * 2
"""


def test_model_form_runs_a_pickled_model_with_its_ported_class(make_project, review, bare):
    import torch

    root = make_project({"net.py": NET, "input.json": "[1.0, 2.5]"})
    review(root)
    save = "import net, torch; torch.save(net.Net(), 'net.pt'); torch.save({}, 'weights.pt')"
    assert bare("python", "-c", save, cwd=root).returncode == 0
    words = ["--input", "input.json", "--output", "result.pt"]
    run = bare("python", "run_npu.py", "--model", "net.pt", "--unpickle", *words, cwd=root)
    assert run.returncode == 0, run.stderr
    assert torch.load(root / "result.pt").tolist() == [2.0, 5.0]
    run = bare("python", "run_npu.py", "--model", "weights.pt", *words, cwd=root)
    assert run.returncode == 2
    assert "weights but no model" in run.stderr


def test_a_pickle_runs_no_code_unless_asked(make_project, review, bare):
    import torch

    class MakesAFolder:
        def __reduce__(self):
            return os.mkdir, ("ran",)

    root = make_project({"input.json": "[1.0]"})
    review(root)
    torch.save({"weights": MakesAFolder()}, root / "model.pt")
    run = bare("python", "run_npu.py", "--model", "model.pt", "--input", "input.json", cwd=root)
    assert run.returncode == 2
    assert "--unpickle" in run.stderr
    assert not (root / "ran").exists()
