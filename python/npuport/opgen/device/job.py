"""What this process was asked to do, and its records."""

import json
import sys
from pathlib import Path
from typing import Any

from npuport.opgen.checkout import Checkout
from npuport.opgen.device import binding, python_backed
from npuport.opgen.launching import stored_plugin_kernel
from npuport.opgen.rendering import render

_RECORDS = Path("records").resolve()


def record(**fields: object) -> None:
    with _RECORDS.open("a") as file:
        print(json.dumps(fields), file=file)


def start() -> tuple[Checkout, dict[str, Any]]:
    """Read the job, and put its builds in the place of the wheel's operators."""
    job = json.loads(Path(sys.argv[1]).read_text())
    checkout = Checkout(Path(job["checkout"]))
    for name in job["python_backed"]:
        plugin_kernel = stored_plugin_kernel(checkout, name)
        assert plugin_kernel
        code = render("tensors.py") + render("reference.py", plugin_kernel=plugin_kernel)
        body = python_backed.reference_body(
            plugin_kernel, binding.module_of(code), lambda: record(python_backed=True)
        )
        python_backed.define(Path(job["python_backed_library"]), plugin_kernel.plan.prototype, body)
    for built in job["builds"]:
        binding.bind(checkout, Path(built["library"]), built["space"], built["names"])
    return checkout, job
