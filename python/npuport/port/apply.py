"""Puts each ported file in its original's place."""

import ast
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from npuport.errors import UsageError
from npuport.fs.changes import Changes, exclusive
from npuport.fs.project import list_files
from npuport.language import tr
from npuport.port.compat import lacking
from npuport.port.generated import COMPAT, OPS, not_to_commit
from npuport.port.git_exclude import exclude_from_git
from npuport.port.manifest import (
    NAME,
    PORTED_SUFFIX,
    Manifest,
    digest,
    find_ported_files,
    merged,
    ported_path,
)
from npuport.port.originals import Originals
from npuport.port.provenance import UNKNOWN, Provenance
from npuport.port.uses import Uses
from npuport.scan import scan
from npuport.settings import load_settings


@dataclass(frozen=True)
class Applied:
    replaced: list[str]
    copied: list[str]
    """The originals that git does not hold, of which a copy was kept."""
    resumed: bool
    """Whether the work of a killed command was finished first."""


def apply(root: Path, *, force: bool = False) -> Applied:
    """Replace the originals, all or none. `force` takes a port that is broken or failed its run."""
    with exclusive(root) as resumed:
        manifest = Manifest.load(root)
        files = list_files(root, [*manifest.exclude, *load_settings(root).get("exclude", ())])
        # A file that has gone is not left out: it is rejected below.
        recorded = [
            name
            for name in manifest.ported_files
            if ported_path(root, name).is_file() and (name in files or not (root / name).exists())
        ]
        names = sorted({*recorded, *find_ported_files(root, files)})
        if not names and not (root / NAME).exists():
            raise UsageError(tr("{root} holds no port; `npuport review` writes one", root=root))
        if not names:
            return Applied([], [], resumed)

        ported = {name: ported_path(root, name).read_bytes() for name in names}
        provenance = Provenance(root, manifest)
        _reject(
            (
                f"{name}: {why}"
                for name, content in ported.items()
                if (why := _danger(root, manifest, provenance, name, content))
            ),
            tr("Run `npuport review` again, then apply."),
        )
        if not force:
            _reject(
                _defects(root, manifest, ported, files),
                tr("Fix that and review again, or apply it as it is with --force."),
            )
        copied = _replace(root, manifest, ported)
        uses = Uses(root, {*files, *manifest.applied} - manifest.generated.keys(), {})
        exclude_from_git(root, not_to_commit(manifest, uses))
        return Applied(names, copied, resumed)


def _replace(root: Path, manifest: Manifest, ported: Mapping[str, bytes]) -> list[str]:
    """The order of the changes is such that stopping after any one of them loses nothing."""
    changes = Changes(root)
    present = {name: (root / name).read_bytes() for name in ported}
    originals = {name: content for name, content in present.items() if content != ported[name]}
    copied = Originals(root).keep(originals, manifest, changes)
    for name, content in ported.items():
        changes.write(root / name, content)
        changes.remove(ported_path(root, name))
    manifest.adapters = merged(manifest.adapters, manifest.pending_adapters)
    manifest.left_out |= {
        name: origin
        for name, origin in manifest.ported_files.items()
        if name not in ported and ported_path(root, name).is_file()
    }
    manifest.ported_files, manifest.pending_adapters, manifest.run_findings = {}, {}, []
    manifest.applied = sorted({*manifest.applied, *ported})
    changes.write(root / NAME, manifest.to_bytes())
    changes.commit()
    return copied


def _reject(reasons: Iterable[str], advice: str) -> None:
    if lines := [f"  {reason}" for reason in reasons]:
        raise UsageError("\n".join([tr("nothing was applied."), *lines, advice]))


def _danger(
    root: Path, manifest: Manifest, provenance: Provenance, name: str, ported: bytes
) -> str | None:
    """Why replacing this original might lose someone's work, if it might."""
    if name not in manifest.ported_files:
        return tr("no review has seen its ported file")
    if not (root / name).is_file():
        return tr("it was removed after its ported file was made")
    original = (root / name).read_bytes()
    if original == ported:
        return None
    if manifest.ported_files[name].original == UNKNOWN:
        return tr("its ported file may have been made for an older version of it")
    origins = provenance.unedited(name, ported) or [manifest.ported_files[name]]
    if all(origin.original != digest(original) for origin in origins):
        return tr("it has changed since its ported file was made")
    return None


def _defects(
    root: Path, manifest: Manifest, ported: Mapping[str, bytes], files: Collection[str]
) -> list[str]:
    """Why the port would not work once it is applied."""
    defects = [tr("the port failed its verification")] if manifest.failed else []
    edited = {
        name: text
        for name, text in ported.items()
        if digest(text) != manifest.ported_files[name].written
    }
    if edited:
        reasons = scan(root, skip=set(files) - edited.keys(), overlay=edited).unparsed()
        defects += [
            tr("{name} is broken: {error}", name=n + PORTED_SUFFIX, error=reasons[n])
            for n in edited
            if n in reasons
        ]
    for name, written in manifest.generated.items():
        module, path = PurePosixPath(name), root / name
        if module.name not in (COMPAT, OPS) or not path.parent.is_dir():
            continue
        if not any(module.stem.encode() in text for text in ported.values()):
            continue
        if not path.is_file():
            defects.append(tr("{name} is missing", name=name))
        elif digest(text := path.read_bytes()) != written:
            try:
                ast.parse(text, name)
            except (SyntaxError, ValueError) as error:
                defects.append(tr("{name} is broken: {error}", name=name, error=error))
            if module.name == COMPAT and (lost := lacking(text, Uses(root, ported, ported))):
                defects.append(
                    tr(
                        "{name} was edited, and lacks {lost}; move it away",
                        name=name,
                        lost=", ".join(lost),
                    )
                )
    return defects
