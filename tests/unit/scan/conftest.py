import itertools

import pytest

from npuport.chips import find_chip
from npuport.scan import scan


@pytest.fixture
def scanned(tmp_path):
    """Scans {path: text or bytes}."""
    numbers = itertools.count()

    def run(files, chip="a2", **options):
        root = tmp_path / f"project {next(numbers)}"
        for name, content in files.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return scan(root, find_chip(chip), **options)

    return run
