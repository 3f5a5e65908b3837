"""A seeded sample of what the scheduled tier runs in full."""

import subprocess
import sys


def test_a_planted_fault_is_not_full_and_a_harmless_edit_is(repository):
    sample = ["08_integer_device", "--harmful=1", "--harmless=1"]
    words = [sys.executable, "-m", "tools.mutate", *sample]
    done = subprocess.run(words, cwd=repository, capture_output=True, text=True)
    assert done.stdout.splitlines()[-2:] == [
        "harmful: 1 of 1 not full, over 1 projects",
        "harmless: 1 of 1 full",
    ], done.stdout + done.stderr
