"""Takes `apply` back: each original returns, and what stood in its place is a ported file again."""

import os
from pathlib import Path

from npuport.errors import UsageError
from npuport.fs.changes import Changes, exclusive, mode_of
from npuport.language import tr
from npuport.port.git_exclude import exclude_from_git
from npuport.port.manifest import NAME, PORTED_SUFFIX, Manifest, Origin, ported_path
from npuport.port.originals import Originals
from npuport.port.provenance import Provenance, note_of
from npuport.port.run_findings import StoredRunFinding


def undo(root: Path) -> list[str]:
    """Bring back the replaced originals, all or none, and return their paths."""
    with exclusive(root):
        manifest, originals = Manifest.load(root), Originals(root)
        replaced = originals.replaced
        if not replaced:
            if manifest.applied:
                raise UsageError(
                    tr(
                        "no originals are kept in {root}: the port was applied in another copy of "
                        "the project, or by a release that kept none. Restore them from git.",
                        root=root,
                    )
                )
            return []

        changes, provenance, rejections = Changes(root), Provenance(root, manifest), []
        for name, entry in replaced.items():
            origin, content = Origin(entry.original, entry.written), originals.read(name)
            if content is None:
                rejections.append(
                    tr("  {name}: its original is no longer in git or in .npuport", name=name)
                )
            elif why := _plan(root, name, content, origin, provenance, changes):
                rejections.append(f"  {name}: {why}")
            manifest.ported_files[name] = origin
            manifest.left_out.pop(name, None)
            manifest.run_findings += [
                StoredRunFinding.load(entry.original, finding) for finding in entry.lessons
            ]
        if rejections:
            raise UsageError("\n".join([tr("nothing was undone."), *rejections]))

        unneeded = originals.forget_latest()
        restored = replaced.keys() - originals.replaced.keys()
        manifest.applied = [name for name in manifest.applied if name not in restored]
        manifest.pending_adapters = {**manifest.adapters, **manifest.pending_adapters}
        changes.write(root / NAME, manifest.to_bytes())
        originals.save(changes)
        for copy in unneeded:
            changes.remove(copy)
        changes.commit()
        if not manifest.applied:
            exclude_from_git(root, [])
        return sorted(replaced)


def _plan(
    root: Path, name: str, content: bytes, origin: Origin, provenance: Provenance, changes: Changes
) -> str | None:
    """Plan one original's return, or say why that would lose someone's work."""
    path, ported = root / name, ported_path(root, name)
    if path.is_symlink() or (path.exists() and not path.is_file()):
        return tr("it is no longer a plain file; move it away")
    if path.exists() and (current := path.read_bytes()) != content:
        if os.path.lexists(ported):
            waiting = ported.read_bytes()
            if waiting != current and not provenance.unedited(name, waiting):
                return tr(
                    "{name} was edited by hand; apply it, or move it away",
                    name=name + PORTED_SUFFIX,
                )
        changes.write(ported, current, mode_of(path) | 0o200, note_of(origin))
    changes.write(path, content)
    return None
