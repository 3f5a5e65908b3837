import itertools

import pytest
from pip._internal.network.session import PipSession
from pip._internal.req import parse_requirements
from pip._internal.req.constructors import install_req_from_parsed_requirement

from npuport.scan import scan

ALWAYS = ("torch==2.13.0", "torch-npu==2.13.0.*", "numpy", "pyyaml")


class Ported:
    """A scanned project, and its requirements-npu.txt."""

    def __init__(self, root):
        self.root = root
        self.scan = scan(root)
        self.text = self.scan.requirements_file
        lines = (line.partition("  #")[0] for line in self.text.splitlines())
        self.lines = [line for line in lines if line and not line.startswith("#")]
        self.own = [line for line in self.lines if line not in ALWAYS]
        self.unread = [f"{entry.file}: {entry.reason}" for entry in self.scan.unreadable]


@pytest.fixture
def ported(tmp_path, monkeypatch):
    """Ports {path: text or bytes}, and checks that pip can read the result."""
    numbers = itertools.count()

    def run(files):
        root = tmp_path / f"project{next(numbers)}"
        for name, content in files.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        result = Ported(root)
        monkeypatch.chdir(root)
        (root / "out.txt").write_text(result.text)
        for line in parse_requirements("out.txt", PipSession()):
            install_req_from_parsed_requirement(line)
        return result

    return run
