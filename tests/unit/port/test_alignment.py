"""The one alignment of lines, and the patches that are made from it."""

import subprocess
from itertools import pairwise

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from npuport.fs.diff import file_diff
from npuport.fs.lines import align

LINES = st.lists(st.sampled_from([b"a\n", b"b\n", b"c\r\n", b"\n", b"d"]), max_size=25)


@given(LINES, LINES)
def test_the_blocks_cover_both_versions_and_alternate(old, new):
    blocks = align(old, new)
    assert [line for b in blocks for line in old[b.old_start : b.old_end]] == old
    assert [line for b in blocks for line in new[b.new_start : b.new_end]] == new
    assert all(one.tag != other.tag for one, other in pairwise(blocks))
    for tag, a, b, c, d in blocks:
        assert tag != "equal" or old[a:b] == new[c:d]


def test_lines_that_repeat_keep_their_places():
    old = ["y = x.cuda()", "return y", ""] * 3000
    new = ["import npu_compat", *["y = x.to(DEVICE)", "return y", ""] * 3000]
    equal = [block for block in align(old, new) if block.tag == "equal"]
    assert len(equal) == 3000
    assert all(block.new_start == block.old_start + 1 for block in equal)


@settings(max_examples=40, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(LINES, LINES)
def test_git_applies_the_patch(tmp_path, old, new):
    (tmp_path / "f").write_bytes(b"".join(old))
    if patch := b"".join(file_diff(tmp_path, "f", b"".join(new))):
        subprocess.run(["git", "apply"], input=patch, cwd=tmp_path, check=True, capture_output=True)
    assert (tmp_path / "f").read_bytes() == b"".join(new)
