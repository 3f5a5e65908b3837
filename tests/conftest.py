import json
import os
import shutil
import signal
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest
import setuptools  # noqa: F401  torch's extensions need it, and it fails to load once pip has.
from hypothesis import settings

from npuport.emulator.startup import prepend

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
# A background job ignores Ctrl-C, and the programs that the tests interrupt would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)
# Each core has a pytest worker, so neither it nor the programs that it starts gain from threads.
os.environ["OMP_NUM_THREADS"] = "1"
os.environ["NPUPORT_LANG"] = "en"  # Whatever the locale.
os.environ["PYTHONPATH"] = prepend(
    os.environ, "PYTHONPATH", str(Path(__file__).with_name("startup"))
)


@pytest.fixture(scope="session")
def repository():
    """The root of this checkout."""
    return Path(__file__).resolve().parents[1]


@pytest.fixture(scope="module")
def browser():
    """Headless Chromium, driven by Selenium."""
    from selenium import webdriver

    driver = shutil.which("chromedriver") or pytest.skip("needs Chromium and its driver")
    options = webdriver.ChromeOptions()
    for flag in ("headless", "no-sandbox", "disable-background-networking", "window-size=1400,900"):
        options.add_argument(f"--{flag}")
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as browser:
        yield browser


@pytest.fixture(scope="session")
def run_on_npu(tmp_path_factory):
    """A function that runs code under the emulator, as main.py in a new folder, with these flags.

    It gives the CompletedProcess, with the `launches`, `findings` and `peak_memory` of --json.
    Each call imports torch anew, so what can run in one process belongs in tests/emulator/on_npu.
    """

    def run(code, *flags):
        folder = tmp_path_factory.mktemp("run")
        (folder / "main.py").write_text(textwrap.dedent(code).lstrip("\n"))
        npuport = [sys.executable, "-m", "npuport", "run", "--emulate", "--json", "run.json"]
        result = subprocess.run(
            [*npuport, *flags, sys.executable, "main.py"],
            cwd=folder,
            capture_output=True,
            text=True,
        )
        assert (folder / "run.json").exists(), result.stderr
        vars(result).update(json.loads((folder / "run.json").read_text()))
        return result

    return run


@pytest.fixture(scope="session")
def pretrained():
    """A function that gives `kind.from_pretrained(name)`, or skips the test if it cannot."""

    def load(kind, name, **options):
        try:
            return kind.from_pretrained(name, **options)
        except OSError as error:
            pytest.skip(f"cannot download {name}: {error}")

    return load
