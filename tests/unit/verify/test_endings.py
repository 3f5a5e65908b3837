"""A process that fails in the port alone is seen, whatever hides its exit status."""

import pytest

from npuport.runtime.sandbox.isolation import Sandbox
from npuport.verify import Stage, endings
from npuport.verify.runs import Runner

HEAD = "import multiprocessing, os, sys, threading\n"


@pytest.fixture
def runs(tmp_path):
    def run(original, ported, command="python main.py | cat; echo done"):
        root = tmp_path / "project"
        root.mkdir()
        (root / "main.py").write_text(HEAD + original)
        port = {"main.py": (HEAD + ported).encode()}
        sandbox = Sandbox.choose(root, tmp_path / "sandbox")
        runner = Runner(sandbox, port, command, tmp_path, 1, None, 60, None)
        reference = runner.run(Stage.REFERENCE, "cpu")
        return reference, runner.run(Stage.PORT, "port", reference=reference)

    return run


@pytest.mark.parametrize(
    ("code", "ending"),
    [
        ("missing", "NameError"),
        ("sys.excepthook = print; 1 / 0", "ZeroDivisionError"),
        ("sys.exit('no device')", "exit 1"),
        ("os._exit(3)", "exit 3"),
        ("os.kill(os.getpid(), 9)", "signal"),
        ("threading.Thread(target=lambda: 1 / 0).start()", "ZeroDivisionError"),
    ],
)
def test_a_failure_behind_a_pipe(runs, code, ending):
    reference, port = runs("pass", code)
    assert port.outcome.succeeded
    worse = endings.worse_ending(reference, port)
    assert (worse.difference.process, worse.found.partition(":")[0]) == ("main.py", ending)
    assert endings.crash(reference) is None


def test_a_forked_child_that_fails(runs):
    start = "multiprocessing.Process(target=lambda: 1 / {}).start()"
    worse = endings.worse_ending(*runs(start.format(1), start.format(0), "python -m main"))
    assert (worse.difference.process, worse.found) == ("main, child", "exit 1")


def test_what_fails_on_both_sides_or_only_probes_is_no_divergence(runs):
    probe = "os.system('python -c \"import no_such_device\"'); "
    reference, port = runs("1 / 0", f"{probe}1 / 0")
    assert endings.worse_ending(reference, port) is None
    assert endings.crash(reference) == ("main.py", "ZeroDivisionError: division by zero")
