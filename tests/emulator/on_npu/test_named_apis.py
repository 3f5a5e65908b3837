"""Each API of torch_npu's that the skills and the tables name exists in the wheel."""

import pkgutil
import re

from npuport.chips import rows


def test_each_exists(repository):
    texts = [path.read_text() for path in repository.glob("python/npuport/skills/**/*.md")]
    texts += [row["replacement"] for row in rows("scan/libraries")]
    texts += [f"torch_npu.{row['operator']}" for row in rows("scan/fusions")]
    names = set(re.findall(r"\btorch(?:_npu)?(?:\.\w+)+", " ".join(texts)))
    assert len(names) > 30
    for name in names:
        assert pkgutil.resolve_name(name) is not None
