"""The few lines that matter in what a failed run printed."""

import re

from npuport.review.result import ReviewResult
from npuport.verify import Failure

_OUTPUT_LINES = 6
# A run's output names the project's files by relative paths. The error follows the last frame.
_OWN_FRAME = re.compile(r'File "(?![/<~]|site-packages/|\.\.\./)([^"]+)", line (\d+)')
_ERROR = re.compile(r"^(?:\[rank\d+\]: )?[\w.]+(?::|$).*", re.MULTILINE)


def error_summary(failure: Failure, outcome: ReviewResult) -> list[str]:
    """Of a traceback, the project's innermost line and the error. Of other output, its end."""
    frames = list(_OWN_FRAME.finditer(failure.output))
    if frames and (error := _ERROR.search(failure.output, frames[-1].end())):
        file, line = frames[-1].groups()
        is_ported = failure.stage.startswith("port") and file in outcome.port.ported_files
        return [f"{file}{'.npu' * is_ported}:{line}", error[0]]
    return failure.output.strip().splitlines()[-_OUTPUT_LINES:]
