"""python -m npuport.conformance.probing RECORDS SAMPLES REGEX DTYPE...

Runs beside an NPU. It appends a line of JSON to RECORDS for each thing that it learns.
"""

import json
import re
import sys
from pathlib import Path

import torch
import torch_npu
from torch.testing._internal.common_methods_invocations import op_db

from npuport.conformance import opinfo
from npuport.conformance.judge import Records
from npuport.conformance.supervisor import supervise

_HANG_SECONDS = 300


def main(path: str, samples: str, only: str, *dtypes: str) -> None:
    def record(**fields: object) -> None:
        with Path(path).open("a") as file:
            print(json.dumps(fields), file=file)

    wanted = {op.full_name for op in op_db if re.search(only, op.full_name)}
    record(total=len(wanted) * len(dtypes))
    findings = Records()
    for dtype in dtypes:
        for name, job in opinfo.jobs(dtype, int(samples), wanted.__contains__, verbose=False):
            for outcome in supervise(name, job, _HANG_SECONDS, verbose=False):
                record(dtype=dtype, outcome=outcome)
            findings.clear()
    # Asking for the name starts the device, after which a fork cannot use it.
    record(
        soc=torch_npu.npu.get_device_name(),
        torch=torch.__version__,
        torch_npu=torch_npu.__version__,
        cann=torch_npu.utils.get_cann_version("CANN"),
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
