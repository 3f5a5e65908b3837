"""Each public name of npu_compat, on an NPU and on a CPU: see fixtures/compat_checks.py."""

import ast
import re
import sys

import pytest
from tests.port_runtime import CHECKS, run_checks

from npuport.chips import rows
from npuport.port import RUNTIME
from npuport.port.bundle import exported


@pytest.fixture(scope="module", params=["npu", "cpu"])
def results(request, tmp_path_factory):
    return run_checks(sys.executable, tmp_path_factory.mktemp("port"), request.param)


@pytest.mark.parametrize("check", CHECKS)
def test_a_check_passes(results, check):
    assert not results["failures"][check], results["failures"][check]


def test_each_public_name_has_a_check(results, repository):
    """Those that it exports, and those that the scan writes into ports or advises."""
    module = ast.parse((RUNTIME / "npu_compat.py").read_text())
    names = {name for node in module.body for name in exported(node) or ()}
    names |= {row["compat_name"].replace(".", "_") for row in rows("scan/torch_names")} - {""}
    for path in repository.glob("src/scan/**/*.cpp"):
        names.update(re.findall(r"\bnpu_compat\.(?!py\b)(\w*[^\W_])\b", path.read_text()))
    names |= {"CUDAExtension", "CUDA_HOME", "load_extension", "load_inline"}
    assert len(names) > 100
    assert names - set(results["used"]) == set()
