"""The files that a port adds beside its ported files, and where each can go."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path, PurePosixPath
from typing import Literal

from npuport.errors import UsageError
from npuport.language import tr
from npuport.port import RUNTIME
from npuport.port.adapters import compose_npu_ops, wants_early_flash_attn
from npuport.port.bundle import bundle_script
from npuport.port.compat import compose_npu_compat
from npuport.port.headers import FOLDER, header_files
from npuport.port.manifest import Manifest, digest
from npuport.port.uses import Uses
from npuport.requirements.reading import MARK
from npuport.scan import Scan

COMPAT = "npu_compat.py"
OPS = "npu_ops.py"
REQUIREMENTS = "requirements-npu.txt"
SCRIPTS = (
    "run_npu.py",
    "build_npu.sh",
    "verify_npu.sh",
    "scripts/verify_precision.py",
    "scripts/benchmark.py",
    "tests/test_npu_port.py",
)


@dataclass(frozen=True)
class GeneratedFile:
    """One added file."""

    role: str
    """Its usual path, such as scripts/benchmark.py."""
    path: str
    content: bytes
    owner: Literal["npuport", "edited", "project"]
    """Only npuport's is written. `project`: a module of the project's own has this name."""
    unedited: bytes = b""
    """What npuport would write in place of one that is not its own."""

    @property
    def executable(self) -> bool:
        return self.content.startswith(b"#!")


def is_used(added: GeneratedFile, found: Scan) -> bool:
    """False for an npu_compat.py or npu_ops.py that no ported file imports."""
    folders = {COMPAT: found.compat_folders, OPS: found.adapters}.get(added.role)
    return folders is None or str(PurePosixPath(added.path).parent) in folders


def not_to_commit(manifest: Manifest, uses: Uses) -> list[str]:
    """The scripts, and the runtime modules at the root that only the scripts import."""
    spares = (str(path.with_stem(f"{path.stem}_npuport")) for path in map(PurePosixPath, SCRIPTS))
    unused = (name for name in (COMPAT, OPS) if not uses.needs_at_root(name.removesuffix(".py")))
    return [path for path in (*SCRIPTS, *spares, *unused) if path in manifest.generated]


def places(root: Path, manifest: Manifest) -> dict[str, str]:
    """The path for each script and for the requirements: the usual one, if it is free or ours."""
    chosen = {}
    for role in (*SCRIPTS, REQUIREMENTS):
        usual = PurePosixPath(role)
        spare = str(usual.with_stem(f"{usual.stem}_npuport"))
        taken = spare in manifest.generated or _is_foreign(root, manifest, role)
        if taken and _is_foreign(root, manifest, spare):
            raise UsageError(
                tr(
                    "{role} and {spare} are both the project's own; rename one",
                    role=role,
                    spare=spare,
                )
            )
        chosen[role] = spare if taken else role
    return chosen


def plan_generated_files(
    root: Path,
    manifest: Manifest,
    found: Scan,
    adapters: Mapping[str, Sequence[str]],
    uses: Uses,
    *,
    outline: bool = False,
) -> list[GeneratedFile]:
    """Every added file, with the content that it will have; in an `outline`, only if it exists."""
    paths = places(root, manifest)
    compat = cache(lambda: compose_npu_compat(uses.compat_names(), manifest.fixes))
    # Every copy is the same, since `import npu_ops` finds whichever comes first on sys.path.
    ops = cache(
        lambda: compose_npu_ops(
            {name for names in adapters.values() for name in names},
            early_flash_attn=wants_early_flash_attn(found, uses),
        )
    )
    wanted: list[tuple[str, str, Callable[[], bytes]]] = [
        *(
            (COMPAT, _in(folder, COMPAT), compat)
            for folder in _folders(manifest, COMPAT, found.compat_folders)
        ),
        *((OPS, _in(folder, OPS), ops) for folder in _folders(manifest, OPS, adapters)),
        *((role, paths[role], partial(_script, role, paths)) for role in SCRIPTS),
        (REQUIREMENTS, paths[REQUIREMENTS], lambda: found.requirements_file.encode()),
    ]
    # As with npu_compat.py, the headers stay once they are written.
    if found.needs_headers or any(path.startswith(FOLDER) for path in manifest.generated):
        wanted += [
            (FOLDER, FOLDER + name, partial(bytes, text)) for name, text in header_files().items()
        ]
    # A package that has been removed since must not come back for the sake of its npu_compat.py.
    return [
        GeneratedFile(role, path, b"", "npuport")
        if outline and not (root / path).is_file()
        else _generated_file(root, manifest, role, path, compose())
        for role, path, compose in wanted
        if role not in (COMPAT, OPS) or (root / path).parent.is_dir()
    ]


def _generated_file(
    root: Path, manifest: Manifest, role: str, path: str, content: bytes
) -> GeneratedFile:
    present = (root / path).read_bytes() if (root / path).is_file() else content
    if present == content or digest(present) == manifest.generated.get(path):
        return GeneratedFile(role, path, content, "npuport")
    return GeneratedFile(
        role, path, present, "project" if _is_foreign(root, manifest, path) else "edited", content
    )


def _is_foreign(root: Path, manifest: Manifest, path: str) -> bool:
    if path in manifest.generated or not os.path.lexists(root / path):
        return False
    return not is_generated(root / path)


def is_generated(path: Path) -> bool:
    """Whether `path` is a file that says that npuport wrote it."""
    return path.is_file() and MARK.encode() in path.read_bytes()


def _folders(manifest: Manifest, module: str, needed: Iterable[str]) -> list[str]:
    """Where `module` goes. A copy stays once it is written: applied files may import it."""
    earlier = (
        path.parent for path in map(PurePosixPath, manifest.generated) if path.name == module
    )
    return sorted({".", *needed, *map(str, earlier)})


def _in(folder: str, name: str) -> str:
    return str(PurePosixPath(folder, name))


def _script(role: str, paths: Mapping[str, str]) -> bytes:
    """A script holds none of the project's text: it reads the manifest. Only file names vary."""
    source = RUNTIME / "scripts" / PurePosixPath(role).name
    text = (bundle_script(source) if role == "run_npu.py" else source.read_bytes()).decode()
    for usual, actual in paths.items():
        text = text.replace(usual, actual)
    return text.encode()
