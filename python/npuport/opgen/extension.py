"""An extension: a package of operators that pip installs beside torch_npu."""

import keyword
import re
import subprocess
import sys
import tomllib
from pathlib import Path

from npuport.errors import UsageError
from npuport.language import tr
from npuport.opgen.building import BuildError
from npuport.opgen.folder import RECORD, EditedFolder, notes_folder

#: In the place of an operator's name, for the record of the files that all of them share.
SHARED = "shared-files"
# Names that Python or torch's dispatcher already has, and the package's own folders.
_TAKEN = {*sys.stdlib_module_names, *keyword.kwlist, "torch", "torch_npu", "numpy", "npuport"}
_TAKEN |= {"aten", "prim", "prims", "npu", "c10d", "build", "csrc", "docs", "notes", "tests"}


class Extension(EditedFolder):
    def __init__(self, root: Path, *, overwrite: bool = False) -> None:
        if root.exists() and not root.is_dir():
            raise UsageError(tr("{root} is a file, and an extension is a folder", root=root))
        super().__init__(root, overwrite=overwrite)
        self.package = self._stored_name() if self.is_at(root) else _name_for(root)
        """What Python imports, and the namespace of its operators in `torch.ops`."""

    @staticmethod
    def is_at(root: Path) -> bool:
        return (root / notes_folder(SHARED) / RECORD).is_file()

    @property
    def site(self) -> Path:
        """Where `install` puts the package."""
        return self.root.resolve() / "build" / "npuport"

    def tests_of(self, name: str) -> str:
        return f"tests/test_{name}.py"

    def commit(self) -> None:
        self.root.mkdir(parents=True, exist_ok=True)
        super().commit()

    def install(self) -> None:
        """As a user would, but into `site`, so that the environment stays as it is."""
        command = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--upgrade"]
        command += ["--target", str(self.site), str(self.root.resolve())]
        result = subprocess.run(command, capture_output=True, text=True, errors="replace")
        if result.returncode != 0:
            raise BuildError(result.stderr.strip())

    def _stored_name(self) -> str:
        try:
            settings = tomllib.loads(self.text("pyproject.toml"))
            return str(settings["tool"]["setuptools"]["packages"][0])
        except (tomllib.TOMLDecodeError, LookupError) as error:
            raise UsageError(
                tr(
                    "{path}:1: the package's name must be the first of [tool.setuptools] packages "
                    "({error})",
                    path=self.root / "pyproject.toml",
                    error=error,
                )
            ) from None


def _name_for(root: Path) -> str:
    name = re.sub(r"[-. ]", "_", root.resolve().name).lower()
    if not re.fullmatch(r"[a-z](\w*[a-z0-9])?", name, re.ASCII) or name in _TAKEN:
        raise UsageError(
            tr(
                "the folder's name gives the package's, and '{name}' is taken or cannot be "
                "imported; choose one such as my_npu_ops",
                name=name,
            )
        )
    return name
