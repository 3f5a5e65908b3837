"""Changes to several files, made all or not at all."""

import os
import secrets
import signal
import stat
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from npuport.errors import UsageError


@dataclass(frozen=True)
class _Content:
    data: bytes
    mode: int | None


class Changes:
    """Collects writes and removals. Nothing touches the disk before `commit`."""

    def __init__(self) -> None:
        self._planned: dict[Path, _Content | None] = {}

    def write(self, path: Path, data: bytes, mode: int | None = None) -> None:
        """Give `path` this content. Without `mode`, a file that exists keeps its permissions."""
        if path.is_dir():
            raise UsageError(f"cannot write {path}: it is a folder")
        if path.is_file():
            if path.read_bytes() == data:
                return
            mode = mode_of(path) if mode is None else mode
        self._planned[path] = _Content(data, mode)

    def remove(self, path: Path) -> None:
        self._planned[path] = None

    def commit(self) -> None:
        """Make every change; after an error, none has been made."""
        replaced: list[Path] = []
        with _uninterrupted():
            with ExitStack() as undo:
                for path, content in self._planned.items():
                    try:
                        replaced += _change(path, content, undo)
                    except OSError as error:
                        raise UsageError(
                            f"cannot write {path}: {error.strerror}. No file was changed."
                        ) from error
                undo.pop_all()
            for backup in replaced:
                backup.unlink()


def mode_of(path: Path) -> int:
    """A file's permission bits."""
    return stat.S_IMODE(path.stat().st_mode)


def _change(path: Path, content: _Content | None, undo: ExitStack) -> list[Path]:
    """Change one file, and tell `undo` how to take that back. Returns the backups made."""
    draft, backup = (path.with_name(f".npuport-{secrets.token_hex(6)}") for _ in range(2))
    if content is not None:
        for folder in reversed(path.parents):
            if not folder.exists():
                folder.mkdir()
                undo.callback(folder.rmdir)
        draft.touch(exist_ok=False)
        undo.callback(draft.unlink, missing_ok=True)
        draft.write_bytes(content.data)
        if content.mode is not None:
            draft.chmod(content.mode)
    existed = os.path.lexists(path)
    if existed:
        path.rename(backup)
        undo.callback(backup.replace, path)
    if content is not None:
        draft.rename(path)
        undo.callback(path.unlink)
    return [backup] if existed else []


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """Hold back Ctrl-C and its kin until the block has ended."""
    held: list[int] = []
    handlers = {
        number: signal.signal(number, lambda received, _: held.append(received))
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
    }
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        for received in held:
            signal.raise_signal(received)
