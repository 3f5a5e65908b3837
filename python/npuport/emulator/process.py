"""Runs a command as if the caller were not there: same terminal, same signals, same exit status."""

import signal
import subprocess
from collections.abc import Mapping, Sequence

_FORWARDED = {
    signal.SIGHUP,
    signal.SIGINT,
    signal.SIGQUIT,
    signal.SIGTERM,
    signal.SIGUSR1,
    signal.SIGUSR2,
}
_SI_KERNEL = 0x80


def run(command: Sequence[str], environment: Mapping[str, str]) -> int:
    """Wait for `command`, and give its exit status, or minus the signal that ended it.

    Call it from a program's only thread. It raises OSError if the command cannot be started.
    """
    awaited = {*_FORWARDED, signal.SIGCHLD}
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, awaited)
    try:
        child = subprocess.Popen(
            command,
            env=environment,
            close_fds=False,
            preexec_fn=lambda: signal.pthread_sigmask(signal.SIG_SETMASK, mask),
        )
        while child.poll() is None:
            received = signal.sigwaitinfo(awaited)
            # A key such as Ctrl-C has reached the child already, and must not reach it twice.
            from_keyboard = received.si_code == _SI_KERNEL and received.si_signo != signal.SIGHUP
            if received.si_signo in _FORWARDED and not from_keyboard:
                child.send_signal(received.si_signo)
        while signal.sigtimedwait(awaited, 0):
            pass  # These were meant for the child, which has ended.
        return child.returncode
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
