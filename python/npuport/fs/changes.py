"""Changes to several files, made all or not at all.

    with exclusive(root):
        changes = Changes(root)
        changes.write(root / "a", b"...")
        changes.commit()

All new content is written first, and then renamed over the old files in the order of the calls.
So each file is whole at every instant, and a kill leaves the first few changes made. The next
`exclusive(root)` makes the rest. With no root, the next commit in the same folder only clears the
temporary files.
"""

import os
import shutil
import signal
import stat
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from npuport.errors import UsageError
from npuport.fs.journal import Journal, Step, recover, state_of
from npuport.fs.locks import folder_lock
from npuport.language import tr


@contextmanager
def exclusive(root: Path) -> Iterator[bool]:
    """Take turns with other commands in `root`. Yields whether it finished a killed one's work."""
    with folder_lock(root):
        yield recover(root, finish=True)


@dataclass(frozen=True)
class _Content:
    data: bytes
    mode: int | None
    attributes: Mapping[str, bytes]


class Changes:
    """Collects writes and removals. Nothing touches the disk before `commit`."""

    def __init__(self, root: Path | None = None) -> None:
        """`root` is a folder that holds all the files, and that the caller has `exclusive`."""
        self._root = root
        self._planned: dict[Path, _Content | None] = {}
        self._before: dict[Path, str | None] = {}
        self._folders: set[Path] = set()

    def write(
        self,
        path: Path,
        data: bytes,
        mode: int | None = None,
        attributes: Mapping[str, bytes] | None = None,
    ) -> None:
        """Give `path` this content. Without `mode`, a file that exists keeps its permissions.

        `attributes` are extended attributes, which are set where the file system has them.
        """
        self._folders.update(path.parents)
        if path.is_dir():
            raise UsageError(tr("cannot write {path}: it is a folder", path=path))
        if path.is_file():
            if path.read_bytes() == data:
                self._planned.pop(path, None)
                return
            mode = mode_of(path) if mode is None else mode
        self._planned[path] = _Content(data, mode, attributes or {})
        self._before[path] = state_of(path)

    def remove(self, path: Path) -> None:
        self._folders.update(path.parents)
        if os.path.lexists(path):
            self._planned[path] = None
            self._before[path] = state_of(path)
        else:
            self._planned.pop(path, None)

    def commit(self) -> None:
        """Make every change; after an error, none has been made."""
        # A killed commit may have made folders, so its journal can be in any folder above.
        for folder in self._folders:
            with suppress(OSError):
                recover(folder, finish=False)
        with _uninterrupted(), ExitStack() as new_folders:
            with ExitStack() as opened:
                journals = []
                for home, paths in self._by_home().items():
                    files = [(p, self._before[p], self._planned[p] is None) for p in paths]
                    with _writing(paths[0]):
                        journals.append(opened.enter_context(Journal(home, files)))
                by_path = {step.path: step for journal in journals for step in journal.steps}
                steps = [by_path[path] for path in self._planned]
                for step in steps:
                    with _writing(step.path):
                        _prepare(step, self._planned[step.path], new_folders)
                _take(steps, journals[0] if journals and self._root else None)
            new_folders.pop_all()

    def _by_home(self) -> dict[Path, list[Path]]:
        """The files, by the folder that gets their journal."""
        homes = defaultdict(list)
        for path in self._planned:
            homes[self._root or next(filter(Path.is_dir, path.parents))].append(path)
        return homes


def mode_of(path: Path) -> int:
    """A file's permission bits."""
    return stat.S_IMODE(path.stat().st_mode)


def _prepare(step: Step, content: _Content | None, new_folders: ExitStack) -> None:
    """Put the new content beside the file, and a second name for the old."""
    if content is not None:
        for folder in reversed(step.path.parents):
            if not folder.exists():
                folder.mkdir()
                new_folders.callback(folder.rmdir)
        with step.draft.open("xb") as draft:
            for name, value in content.attributes.items():
                with suppress(OSError):
                    os.setxattr(draft.fileno(), name, value)
            if content.mode is not None:
                os.fchmod(draft.fileno(), content.mode)
            draft.write(content.data)
            draft.flush()
            os.fsync(draft.fileno())
    if os.path.lexists(step.path):
        try:
            os.link(step.path, step.backup, follow_symlinks=False)
        except OSError:
            shutil.copy2(step.path, step.backup, follow_symlinks=False)


def _take(steps: Sequence[Step], journal: Journal | None) -> None:
    """Take every step, or after an error take back those that were taken."""
    taken: list[Step] = []
    try:
        if journal:
            journal.set_ready(True)
        for step in steps:
            with _writing(step.path):
                if state_of(step.path) != step.before:
                    raise OSError(0, tr("another program has just changed it"))
                step.take()
            taken.append(step)
    except UsageError:
        if journal:
            journal.set_ready(False)
        for step in reversed(taken):
            if step.before is None:
                step.path.unlink()
            else:
                step.backup.replace(step.path)
        raise


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise UsageError(
            tr(
                "cannot write {path}: {error}. No file was changed.",
                path=path,
                error=error.strerror,
            )
        ) from error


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
