"""The tutorial's own commands, on a copy of its project, print what the page shows."""

import os
import re
import shutil
import subprocess

import pytest


@pytest.mark.parametrize(("page", "lang"), [("tutorial.md", "en"), ("zh/tutorial.md", "zh")])
def test_the_tutorial(page, lang, repository, checkout, tmp_path):
    text = (repository / "docs" / page).read_text()
    blocks = re.findall(r"^```(sh|text)\n(.*?)^```", text, re.M | re.S)
    assert blocks.pop(0)[1] == "git clone https://github.com/locuslab/TCN && cd TCN\n"
    project = shutil.copytree(checkout("TCN"), tmp_path / "TCN", symlinks=True)
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    environment = os.environ | {"NPUPORT_LANG": lang}
    statuses, output = [], ""
    for kind, block in blocks:
        if kind == "sh":
            done = subprocess.run(["sh", "-ec", block], cwd=project, env=environment, **pipes)
            statuses.append(done.returncode)
            output = done.stdout
            continue
        for line in block.splitlines():
            pattern = ".*".join(re.escape(part.strip()) for part in line.split("..."))
            assert re.search(pattern, output), f"{line}\nis not in:\n{output}"
    # The first review leaves a blocker open, and diff finds a difference.
    assert statuses == [1, 1, 0, 0, 0, 0, 0]
    assert not list(project.rglob("*.npu"))
