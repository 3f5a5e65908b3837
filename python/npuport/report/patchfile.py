"""A port as a patch that `git apply` takes."""

from npuport.fs.diff import file_diff
from npuport.port.generated import REQUIREMENTS, SCRIPTS, is_used
from npuport.review.result import ReviewResult


def render(outcome: ReviewResult) -> bytes:
    """The change to each original, then the added files that those changes need."""
    port = outcome.port
    files = {name: ported.file.content for name, ported in port.ported_files.items()}
    files |= {
        added.path: added.content
        for added in port.generated_files
        if added.owner != "project"
        and added.role not in (*SCRIPTS, REQUIREMENTS)
        and is_used(added, outcome.scan)
    }
    return b"".join(line for name, new in files.items() for line in file_diff(port.root, name, new))
