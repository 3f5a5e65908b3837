"""A fixed sample of the committed outcomes, run again."""

import re
import subprocess
import sys

from tools.conformance.outcomes import OutcomeList


def test_every_twentieth_operator_has_its_listed_outcome(repository, tmp_path):
    listed = OutcomeList.read(repository / "conformance" / "opinfo_float32.tsv").outcomes
    sample = sorted(listed)[::20]
    only = f"^({'|'.join(map(re.escape, sample))})$"
    tool = [sys.executable, "-m", "tools.conformance", "opinfo", tmp_path / "list", "--only", only]
    npuport = [sys.executable, "-m", "npuport", "run", "--emulate"]
    subprocess.run([*npuport, *tool], cwd=repository, check=True)
    found = OutcomeList.read(tmp_path / "list").outcomes
    assert {case: found[case].kind for case in sample} == {
        case: listed[case].kind for case in sample
    }
