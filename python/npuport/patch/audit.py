"""Applies the installed plugins as if an NPU were present, and says what is wrong with them."""

import contextlib
import importlib
from dataclasses import dataclass, field

from npuport.errors import UsageError
from npuport.language import tr
from npuport.patch import aliases, conditions, plugins, summary
from npuport.patch.drift import fingerprint
from npuport.patch.errors import PatchError
from npuport.patch.lifecycle import Patch
from npuport.patch.members import MemberPatch
from npuport.patch.slots import ABSENT
from npuport.patch.summary import SummaryRow


@dataclass
class Audit:
    plugin: plugins.Plugin
    entries: list[SummaryRow] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    unpinned: dict[str, str] = field(default_factory=dict)
    """The current fingerprint of what each member without `@expects` replaces."""


def audit(names: list[str]) -> list[Audit]:
    """Audit these plugins, or all. This patches the calling process for good."""
    conditions.assume_npu = summary.quiet = True  # Before any import can set a plugin off.
    from packaging.utils import canonicalize_name

    installed = plugins.installed()
    known = {canonicalize_name(plugin.name) for plugin in installed}
    wanted = set(map(canonicalize_name, names)) or known
    if unknown := sorted(wanted - known):
        raise UsageError(tr("no plugin named {unknown} is installed", unknown=", ".join(unknown)))
    return [_audit(plugin) for plugin in installed if canonicalize_name(plugin.name) in wanted]


def _audit(plugin: plugins.Plugin) -> Audit:
    result = Audit(plugin)
    # Another plugin may fail this import, and the library then stays imported. A failure of the
    # library's own comes again below.
    with contextlib.suppress(Exception):
        importlib.import_module(plugin.library)
    try:
        importlib.import_module(plugin.library)
        plugin.activate()
    except Exception as error:
        result.problems.append(
            plugin.error
            or tr("cannot import {library}: {error}", library=plugin.library, error=error)
        )
    else:
        result.problems += filter(None, [plugin.error])
    if plugin.library not in plugins.hooked:
        result.problems.append(
            tr("no .pth file watches for {library}, so it never activates", library=plugin.library)
        )
    declared = plugin.point.dist.entry_points if plugin.point.dist else ()
    targets = [point.name for point in declared if point.group == aliases.ENTRY_POINTS]
    for source, target in aliases.declared_aliases():
        if target in targets:
            aliases.inject_module_alias(source, target)

    owners = [
        owner for owner in dict.fromkeys([*targets, *plugin.owners]) if owner in summary.entries
    ]
    patches = [owner for owner in owners if isinstance(owner, Patch)]
    for patch in patches:
        if not conditions.unmet_requirement(patch.requires):
            _examine(patch, result)
    result.entries = [summary.entries[owner] for owner in owners]
    result.problems += [
        f"{entry['patch_class']}: {entry['reason']}"
        for entry in result.entries
        if entry["status"] in ("drifted", "failed")
    ]
    # A patch for other versions is in order where a sibling covers the installed one.
    unmet = {patch: conditions.unmet_requirement(patch.requires) for patch in patches}
    covered = {patch.describe_target() for patch in patches if not unmet[patch]}
    result.problems += [
        f"{patch.name}: {reason}"
        for patch, reason in unmet.items()
        if patch.describe_target() not in covered
    ]
    result.problems = list(dict.fromkeys(result.problems))
    return result


def _examine(patch: Patch, result: Audit) -> None:
    """Import the targets, which applies a waiting patch, and check the skipped members too."""
    with contextlib.suppress(Exception):  # Another patch of the same module may fail its import.
        patch.load_targets()
    try:
        targets = patch.load_targets()
        if not isinstance(patch, MemberPatch):
            return
        result.problems += (
            f"{patch.name}: {drift}" for drift in patch.drift(targets[0], list(patch.skipped))
        )
    except Exception as error:
        result.problems.append(f"{patch.name}: {error}")
        return
    for layer, slot in patch.applied.items():
        if slot.original() is not ABSENT and not patch.expected(layer.name):
            with contextlib.suppress(PatchError):  # Compiled code has none.
                result.unpinned[f"{patch.name}.{layer.name}"] = fingerprint(slot.original())
