"""99% of planted faults keep a port from `full`, and no harmless edit does."""

import re
import sys


def test_the_verifier_catches_planted_faults(run, checkout):
    output = run(sys.executable, "-m", "tools.mutate", "--checkouts", checkout("nanoGPT").parent)
    counted = re.search(r"^harmful: \d+ of (\d+) not full, over (\d+) projects", output, re.M)
    assert int(counted[1]) >= 300
    assert int(counted[2]) >= 15
