"""Kills a piece of work at each of its file operations in turn."""

import itertools
import os
import signal
import sys
import traceback
import warnings

_CHANGING = {
    "os.chmod",
    "os.link",
    "os.mkdir",
    "os.remove",
    "os.rename",
    "os.rmdir",
    "os.setxattr",
    "os.symlink",
    "os.truncate",
}


def killed_at(operation, work):
    """Runs `work` in a fork, with SIGKILL before file operation number `operation`, from 0.

    Opening a file to write counts twice: before it, and after it while the file is still empty.
    Returns False if the work ended first.
    """
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)  # Other tests leave threads behind.
        child = os.fork()
    if child == 0:
        try:
            sys.dont_write_bytecode = True
            sys.addaudithook(_killer(operation))
            work()
        except BaseException:
            traceback.print_exc(file=sys.__stderr__)
            os._exit(1)
        os._exit(0)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert status in (0, -signal.SIGKILL), f"the work failed with status {status}"
    return status != 0


def each_kill(prepare, work):
    """Calls `prepare`, kills `work` and yields the operation's number, until `work` ends first."""
    for operation in itertools.count():
        prepare()
        if not killed_at(operation, work):
            assert operation > 0, "the work changed no file"
            return
        yield operation


def _killer(operation):
    counter = itertools.count()

    def hook(event, args):
        opens = event == "open" and args[2] & (os.O_WRONLY | os.O_RDWR)
        if (opens or event in _CHANGING) and next(counter) == operation:
            os.kill(os.getpid(), signal.SIGKILL)
        if opens and next(counter) == operation:
            try:
                os.open(args[0], args[2], 0o666)
            finally:
                os.kill(os.getpid(), signal.SIGKILL)

    return hook
