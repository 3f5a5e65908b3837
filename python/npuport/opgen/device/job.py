"""What this process was asked to do, and its records."""

import json
import sys
from pathlib import Path
from typing import Any

from npuport.opgen.checkout import Checkout
from npuport.opgen.device import binding, served
from npuport.opgen.launching import stored_adapter
from npuport.opgen.rendering import render

_RECORDS = Path("records").resolve()


def record(**fields: object) -> None:
    with _RECORDS.open("a") as file:
        print(json.dumps(fields), file=file)


def start() -> tuple[Checkout, dict[str, Any]]:
    """Read the job, and put its builds in the place of the wheel's operators."""
    job = json.loads(Path(sys.argv[1]).read_text())
    checkout = Checkout(Path(job["checkout"]))
    for name in job["served"]:
        adapter = stored_adapter(checkout, name)
        assert adapter
        code = render("tensors.py") + render("reference.py", adapter=adapter)
        body = served.reference_body(adapter, binding.module_of(code), lambda: record(served=True))
        served.serve(Path(job["served_library"]), adapter.plan.prototype, body)
    for built in job["builds"]:
        binding.bind(checkout, Path(built["library"]), built["space"], built["names"])
    return checkout, job
