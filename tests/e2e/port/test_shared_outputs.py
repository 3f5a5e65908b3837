"""What a review hands on holds no credential, no path of this machine and no forged line.

Every secret here is made up.
"""

import json
import shutil
import subprocess
import sysconfig
from pathlib import Path

import pytest

from npuport.sharing import Cleaner

OUTPUTS = ("--json", "out.json", "--html", "out.html", "--sarif", "out.sarif")
CUDA = "import torch\nx = torch.ones(1).cuda()\n"
FAILING = """\
import json, os, sys
print(os.environ["WANDB_API_KEY"], os.environ["HF_TOKEN"], sys.argv[2], os.getcwd(), flush=True)
json.loads("")
"""


def reports():
    return sorted(Path.cwd().glob("CodeReview_Results_*.md"))


def shared(result):
    texts = {path.name: path.read_text() for path in [*reports(), *Path.cwd().glob("out.*")]}
    assert len(texts) == 4
    return texts | {"terminal": result.out + result.err}


def test_no_output_holds_a_secret_or_a_path(make_project, cli, monkeypatch, tmp_path):
    monkeypatch.setenv("WANDB_API_KEY", "madeupENVIRONMENT")
    make_project(
        {
            "train.py": FAILING,
            "model.py": 'import torch\nm = load("m", token="madeupSOURCE123").cuda()\n',
            "requirements.txt": "flash-attn @ git+https://me:madeupURL@example.com/f.git\n",
        }
    )
    command = "HF_TOKEN=madeupCOMMAND python train.py --password madeupOPTION"
    texts = shared(cli("review", "project", "--run", command, *OUTPUTS))
    for name, text in texts.items():
        for private in ("madeup", str(tmp_path), sysconfig.get_path("stdlib")):
            assert private not in text, name
    assert "*** *** *** ." in texts["out.json"]
    assert "train.py:3" in texts["terminal"]
    assert "madeupSOURCE123" in Path("project/model.py.npu").read_text()
    offers = [line for line in reports()[0].read_text().splitlines() if "bash -c" in line]
    assert [line[:2] for line in offers] == ["# "]


def test_a_masked_statement_keeps_its_fingerprint(make_project, cli):
    line = 'm = load(password="madeup{}").cuda()\n'
    make_project({"model.py": "import torch\n" + line.format(1) + line.format(2)})
    flags = ("--scan-only", "--baseline", "base.json")
    cli("review", "project", *flags, "--update-baseline", *OUTPUTS)
    accepted = {row["fingerprint"] for row in json.loads(Path("base.json").read_text())["accepted"]}
    (run,) = json.loads(Path("out.sarif").read_text())["runs"]
    assert len(accepted) == 2
    assert {r["partialFingerprints"]["statement/v1"][:16] for r in run["results"]} == accepted
    assert cli("review", "project", *flags).code == 0


def test_an_error_holds_no_secret(cli, project):
    result = cli("run", "API_KEY=madeupVALUE", "python", "train.py")
    assert (result.code, "API_KEY=***" in result.err) == (2, True)


@pytest.mark.parametrize(
    ("printed", "shown"),
    [
        ("in /srv/me/app/train.py and /srv/me/app.", "in train.py and .."),
        ("/srv/me/app2/x /srv/me/lib/y.py", "../app2/x ../lib/y.py"),
        ('File "/opt/e/lib/site-packages/t/n.py", line 1', 'File "site-packages/t/n.py", line 1'),
        ("/opt/e/lib/site-packages/t/n.py:3: Warning", "site-packages/t/n.py:3: Warning"),
        ('File "/mnt/a b/tool.py", line 1', 'File ".../tool.py", line 1'),
        ("no file '/home/someone/.cache/x'", "no file '~/.cache/x'"),
        ("-I/home/someone/include file:///home/someone/x", "-I~/include file://~/x"),
        ("no file /var/someone/data.bin", "no file .../data.bin"),
        ("/var/typed/data /dev/null https://example.com/var/x/y 1/2 GET /v1/models", None),
    ],
)
def test_paths_in_a_programs_output(printed, shown, monkeypatch):
    monkeypatch.setenv("HOME", "/home/someone")
    cleaner = Cleaner(Path("/srv/me/app"), ["python train.py --data /var/typed/data"])
    assert cleaner.output(printed) == (shown or printed)


@pytest.mark.parametrize(
    "name", ["a\n::notice::x.py", "::notice::x.py", f"{'a' * 60} ::notice::x.py"]
)
def test_a_files_name_starts_no_line_of_a_log(name, make_project, cli):
    make_project({"0.py": "import cupy\n", name: f"import cupy\n{CUDA}", "z.py": "import cupy\n"})
    results = [
        cli("review", "project"),
        cli("apply", "project", "--force"),
        cli("review", f"project/{name}"),
    ]
    for result in results:
        lines = (result.out + result.err).splitlines()
        assert any("notice" in line for line in lines)
        assert not any(line.lstrip().startswith("::") for line in lines)


def test_a_report_replaces_only_its_own_projects(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for folder in ("speech", "vision"):
        (tmp_path / folder / "model").mkdir(parents=True)
        (tmp_path / folder / "model" / f"{folder}.py").write_text(CUDA)
    for source in ("speech/model", "vision/model", "./vision/model/", tmp_path / "speech/model"):
        cli("review", source)
    first, second = (path.read_text() for path in reports())
    assert "speech.py" in first
    assert "vision.py" in second


def test_another_checkout_at_the_same_path_is_another_project(make_project, cli):
    for name in ("speech", "vision"):
        root = make_project({"train.py": CUDA})
        for words in (["init", "-q"], ["remote", "add", "origin", f"../{name}.git"]):
            subprocess.run(["git", *words], cwd=root, check=True)
        cli("review", "project")
        shutil.rmtree(root / ".git")
    assert len(reports()) == 2


@pytest.mark.parametrize("name", ["train.py", "config.json", "npu_port.json", "train.py.npu"])
def test_no_output_replaces_a_file_of_the_project(name, make_project, cli, snapshot):
    root = make_project({"train.py": CUDA, "config.json": '{"lr": 1}'})
    before = snapshot(root)
    result = cli("review", "project", "--json", f"project/{name}")
    assert (result.code, "name another file" in result.err) == (2, True)
    assert snapshot(root) == before


def test_an_earlier_output_in_the_project_is_replaced(project, cli, monkeypatch):
    monkeypatch.chdir(project)
    assert [cli("review", ".", *OUTPUTS).code for _ in range(2)] == [0, 0]


def test_the_generated_scripts_do_not_run_a_masked_command(project, review, bare, tmp_path):
    review(project)
    manifest = json.loads((project / "npu_port.json").read_text())
    manifest |= {"command": "API_KEY=*** false", "command_masked": True}
    (project / "npu_port.json").write_text(json.dumps(manifest))
    run = bare("python", project / "scripts/benchmark.py", "--device", "cpu")
    assert (run.returncode, "are masked" in run.stdout) == (0, True)
    run = bare("python", project / "tests/test_npu_port.py", "-v")
    assert (run.returncode, "are masked" in run.stderr) == (0, True)
