"""Lists the ATen operators that have a kernel for CUDA and for nothing that an NPU can use.

python -m tools.cuda_only_operators
"""

from importlib import metadata, resources
from pathlib import Path

import yaml

from npuport.chips import rows

from .checkouts import write_table

TABLE = Path(__file__).parents[1] / "data" / "scan" / "cuda_only_operators.tsv"


def main() -> None:
    declarations = resources.files("torchgen") / "packaged/ATen/native/native_functions.yaml"
    on_cuda, elsewhere = (
        set(),
        {row["operator"].partition(".")[0] for row in rows("operators/aten")},
    )
    for function in yaml.safe_load(declarations.read_text()):
        name = function["func"].partition("(")[0].partition(".")[0]
        keys = {key for listed in function.get("dispatch", ["CPU"]) for key in listed.split(", ")}
        on_cuda |= {name} if "CUDA" in keys else set()
        elsewhere |= {name} if any(key.startswith(("CPU", "Composite")) for key in keys) else set()
    source = f"torch {metadata.version('torch').partition('+')[0]} native_functions.yaml"
    notes = [
        __doc__.splitlines()[0].replace("Lists the", "The"),
        "Written by `python -m tools.cuda_only_operators`.",
    ]
    write_table(
        TABLE, notes, ("name", "source"), [(name, source) for name in sorted(on_cuda - elsewhere)]
    )


if __name__ == "__main__":
    main()
