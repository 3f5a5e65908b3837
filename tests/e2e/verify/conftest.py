import textwrap

import pytest

from npuport.verify.harness import verify


@pytest.fixture
def project(tmp_path):
    """Writes files into a new project, and returns its root."""

    def write(files):
        root = tmp_path / "my project"
        for name, text in files.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_text(textwrap.dedent(text).lstrip("\n"))
        return root

    return write


@pytest.fixture
def verified(project):
    """Verifies a program against a ported file that says npu for cuda, and has one more change."""

    def run(source, change=("", ""), command="python main.py", files=(), **options):
        root = project({"main.py": source, **dict(files)})
        ported_file = (root / "main.py").read_text().replace("cuda", "npu").replace("nccl", "hccl")
        assert change[0] in ported_file
        port = {"main.py": ported_file.replace(*change).encode()}
        return verify(root, port, command, **{"emulate": True, "timeout": 600, **options})

    return run
