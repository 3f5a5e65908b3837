"""The command line. A command is a module here, with `configure(parser)` and `run(args)`."""

import argparse
import atexit
import gc
import importlib
import io
import os
import shlex
import signal
import sys
from collections.abc import Sequence

from npuport import __version__
from npuport.cli.parsing import Parser, parsing
from npuport.errors import UsageError
from npuport.language import tr, translatable, using_language

COMMANDS = {
    "review": translatable("scan a project, port it, verify the port and write a report"),
    "apply": translatable("replace each original with its .npu ported file"),
    "explain": translatable("say what a rule finds, and what to do about it"),
    "run": translatable("run any command with an NPU present"),
    "estimate": translatable(
        "estimate whether a program fits, how long a step takes, and what makes it slow"
    ),
    "patch": translatable(
        "show the ready patches; start, list and check plugins that patch a library"
    ),
    "graph": translatable("see what a model runs, and which of it the chip will reject"),
    "op": translatable(
        "add, change, check and test torch_npu's operators in an op-plugin checkout"
    ),
    "generate": translatable("stream text from a model that runs in the decoder engine"),
    "skills": translatable("install guides to these commands for a coding agent"),
    "doctor": translatable("say what was found on this machine, and what to fix"),
    "selfcheck": translatable("on a card: write a file of where it differs from the emulator"),
}


def _parser(chosen: str | None) -> argparse.ArgumentParser:
    """The parser. Only the chosen command is imported, so that none pays for another's imports."""
    parser = Parser(
        prog="npuport",
        description=tr(
            "Port PyTorch/CUDA projects to Ascend NPUs, and prove the port without one."
        ),
    )
    parser.add_argument(
        "--version",
        action="version",
        version=f"npuport {__version__}",
        help=tr("show program's version number and exit"),
    )
    commands = parser.add_subparsers(title=tr("commands"), metavar="COMMAND", required=True)
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=tr(summary), description=tr(summary))
        if name == chosen:
            module = importlib.import_module(f"npuport.cli.{name}")
            module.configure(command)
            command.set_defaults(handler=module.run)
    return parser


def _complain(message: str, words: Sequence[str]) -> None:
    """Print an error. Its further lines are marked, as a file's name may have started one."""
    from npuport.redact import Redactor
    from npuport.report.escaping import visible

    lines = Redactor([shlex.join(words), *words])(message).split("\n")
    print("npuport:", "\n  | ".join(map(visible, lines)), file=sys.stderr)


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command and return its exit status."""
    words = sys.argv[1:] if argv is None else list(argv)
    if isinstance(sys.stdout, io.TextIOWrapper) and not sys.stdout.encoding.startswith("utf"):
        sys.stdout.reconfigure(errors="backslashreplace")  # As standard error does.
    if argv is None and words[:1] == ["review"]:
        # Its many small objects live to the end, and collecting over them took a tenth of its time.
        gc.set_threshold(200_000)
        atexit.register(gc.freeze)
    try:
        with parsing(words):
            chosen = next((word for word in words if word in COMMANDS), None)
            args = _parser(chosen).parse_args(words, argparse.Namespace(lang=None))
        with using_language(args.lang):
            return int(args.handler(args))
    except BrokenPipeError:  # Its reader, such as `head`, has had enough.
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # Python flushes once more as it ends.
        return 128 + signal.SIGPIPE
    except (UsageError, OSError) as error:
        _complain(str(error), words)
        return 2
    except KeyboardInterrupt:
        print(tr("npuport: interrupted"), file=sys.stderr)
        return 128 + signal.SIGINT
