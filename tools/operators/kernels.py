"""Builds specs' kernels as `op build` does, and leaves the checkout as it is."""

import hashlib
import os
import re
import shlex
from pathlib import Path

from npuport.emulator import machine
from npuport.opgen import artifacts, building
from npuport.opgen.checkout import KERNELS, Checkout
from npuport.opgen.plugin_kernel import PluginKernel
from npuport.opgen.rendering import TEMPLATES

_COMMON = "op_plugin/utils/op_api_common.h"
_HELPERS = re.compile(r"(?<=\nnamespace \{\n).*?(?=\n\} // namespace\n)", re.DOTALL)


def stand_in(op_plugin: Path, folder: Path) -> Path:
    """A checkout with none of upstream's kernels, whose builds are under `folder`."""
    Checkout(op_plugin)
    root = folder / "checkout"
    (root / "op_plugin").mkdir(parents=True, exist_ok=True)
    for part in ("op_plugin/config", "op_plugin/python", "op_plugin/utils"):
        (root / part).unlink(missing_ok=True)
        (root / part).symlink_to(op_plugin.resolve() / part)
    return root


def precompile(folder: Path) -> None:
    """Give every later build the header that takes most of its time."""
    flags = building.compile_flags()
    state = repr((flags, (TEMPLATES / "include" / _COMMON).read_text(), machine.installed("torch")))
    prelude = folder / f"prelude-{hashlib.sha256(state.encode()).hexdigest()[:12]}.h"
    if not (compiled := prelude.with_suffix(".h.gch")).exists():
        for stale in folder.glob("prelude-*"):
            stale.unlink()
        prelude.write_text(f'#include "{_COMMON}"\n')
        building.run_compiler(folder, *flags, "-xc++-header", prelude.name, "-opartial.gch")
        (folder / "partial.gch").replace(compiled)
    os.environ["CXXFLAGS"] = (
        f"{os.environ.get('CXXFLAGS', '')} -include {shlex.quote(str(prelude))}"
    )


def kernel(root: Path, plugin_kernel: PluginKernel) -> str:
    checkout = Checkout(root)
    artifacts.write_kernel(checkout, plugin_kernel, again=True)
    [code] = checkout.edits().values()
    return code


def build(root: Path, kernels: dict[str, str]) -> building.Built:
    """These operators' kernels as one file, since most of a build's time is the same for all."""
    seen: set[str] = set()

    def once(helpers: re.Match[str]) -> str:
        new = [each for each in helpers[0].split("\n\n") if each not in seen]
        seen.update(new)
        return "\n\n".join(new)

    checkout = Checkout(root)
    code = _HELPERS.sub(once, "\n".join(kernels.values()))
    checkout.write(f"{KERNELS}/Kernels.cpp", code)
    return building.build(checkout, next(iter(kernels)))


def first_error(error: Exception) -> str:
    """The compiler's or the linker's, without its path."""
    found = re.search(r"(?<=error: ).*|undefined reference.*", str(error))
    return found[0] if found else "the compiler gave no reason"
