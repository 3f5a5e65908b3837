"""Starts a module of `device` with an NPU present, and the built operator under its own name."""

import json
import re
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from npuport._native import opgen as native
from npuport.emulator import Options, Session, machine
from npuport.language import tr
from npuport.opgen import building, plugin_kernel
from npuport.opgen.checklist import spec_file
from npuport.opgen.checkout import Checkout
from npuport.opgen.extension import Extension
from npuport.opgen.folder import EditedFolder
from npuport.opgen.plugin_kernel import PluginKernel
from npuport.opgen.rendering import render


@dataclass(frozen=True)
class LaunchResult:
    records: list[dict[str, Any]]
    """What the module wrote, a line of JSON at a time, so that a crash loses none."""
    status: int
    output: str
    place: str
    """Where it ran, in words."""
    python_backed: bool
    """Whether a spec's reference stood in for an aclnn operator."""


def stored_plugin_kernel(folder: EditedFolder, name: str) -> PluginKernel | None:
    """None for an operator that was written by hand."""
    file = spec_file(name)
    checkout = folder if isinstance(folder, Checkout) else None
    return plugin_kernel.load(folder.root / file, checkout) if folder.exists(file) else None


def build(checkout: Checkout, name: str) -> building.Built:
    found = stored_plugin_kernel(checkout, name)
    single = found is not None and len(found.calls) == 1
    return building.build(checkout, name, found.calls[0].prototype if found and single else None)


def emulated() -> set[str]:
    """The emulator's aclnn functions. Those that it lacks are there too, as weak symbols."""
    command = ["nm", "--dynamic", "--defined-only", f"{machine.toolkit()}/lib64/libopapi.so"]
    symbols = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    return {line.split()[-1] for line in symbols.splitlines() if " T " in line}


def build_python_backed(folder: Path, prototypes: Sequence[native.Prototype]) -> Path:
    """A package of custom operators, for ASCEND_CUSTOM_OPP_PATH, whose bodies Python sets."""
    library = folder / "op_api" / "lib" / "libcust_opapi.so"
    library.parent.mkdir(parents=True)
    (folder / "python_backed.cpp").write_text(render("python_backed.cpp", prototypes=prototypes))
    building.run_compiler(folder, "-shared", "-fPIC", "python_backed.cpp", f"-o{library}")
    return library


def launch(
    checkout: Checkout | Extension,
    name: str,
    options: Options,
    module: str,
    lacking: Sequence[str] = (),
    **job: object,
) -> LaunchResult:
    """The kernel takes CANN to lack the aclnn operators and the releases in `lacking`."""
    # A backward operator that has a spec may be new too, and so not in the wheel.
    own = stored_plugin_kernel(checkout, name)
    backward = re.findall(r"(\w+)\s*\(", " ".join(f.text for f in own.spec.backward)) if own else []
    plugin_kernels = {name: own} | {
        n: a for n in backward if (a := stored_plugin_kernel(checkout, n))
    }
    if isinstance(checkout, Extension):
        job |= {"builds": [], "site": checkout.site}
    else:
        builds = [build(checkout, each) for each in plugin_kernels]
        job["builds"] = [vars(built) | {"library": built.library} for built in builds]

    with Session(options) as session, tempfile.TemporaryDirectory(prefix="npuport-") as scratch:
        folder, environment = Path(scratch), session.environment()
        known = emulated() if session.device == "emulator" else None
        absent = {
            call.prototype.name: (each, call.prototype)
            for each, found in plugin_kernels.items()
            for call in (found.calls if found else [])
            if call.reference.text and known and call.prototype.name not in known
        }
        if absent:
            prototypes = [prototype for _, prototype in absent.values()]
            job["python_backed_library"] = build_python_backed(folder, prototypes)
            variable = "ASCEND_CUSTOM_OPP_PATH"  # The user's own package comes first.
            environment[variable] = ":".join(filter(None, [environment.get(variable), scratch]))
        if lacking:
            environment["NPUPORT_CANN_LACKS"] = ",".join(lacking)
        job |= {"checkout": checkout.root.resolve(), "name": name}
        job["python_backed"] = {aclnn: each for aclnn, (each, _) in absent.items()}
        (folder / "job.json").write_text(json.dumps(job, default=str))
        (folder / "records").touch()
        result = subprocess.run(
            [sys.executable, "-P", "-B", "-m", f"npuport.opgen.device.{module}", "job.json"],
            cwd=folder,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
        )
        records = [json.loads(line) for line in (folder / "records").read_text().splitlines()]
        place = (
            tr("the emulated {chip}", chip=options.chip)
            if session.device == "emulator"
            else tr("a card")
        )
    python_backed = any(record.get("python_backed") for record in records)
    records = [record for record in records if "python_backed" not in record]
    return LaunchResult(records, result.returncode, result.stdout, place, python_backed)
