"""The C++ tests, and long fuzzing of each target, under AddressSanitizer and UBSan."""

import os
import pkgutil
import sys

import pytest
from tools.fuzz import targets

CONFIGURE = ("cmake", "-G", "Ninja", "-DNPUPORT_SANITIZE=ON")


def test_the_cpp_tests_pass(run):
    run(*CONFIGURE, "-B", "build/sanitize", "-DNPUPORT_TESTS=ON")
    run("cmake", "--build", "build/sanitize", "--target", "tests")
    assert "100% tests passed" in run("ctest", "--test-dir", "build/sanitize", "--no-tests=error")


@pytest.fixture(scope="module")
def build(run):
    clang = ("-DCMAKE_C_COMPILER=clang", "-DCMAKE_CXX_COMPILER=clang++")
    run(*CONFIGURE, *clang, "-B", "build/fuzzing", "-DCMAKE_CXX_FLAGS=-O1 -D_GLIBCXX_ASSERTIONS")
    run("cmake", "--build", "build/fuzzing")
    return "build/fuzzing"


@pytest.mark.parametrize("target", [found.name for found in pkgutil.iter_modules(targets.__path__)])
def test_fuzzing_finds_nothing(target, build, run):
    """The fuzzer exits with 1 on a fault, and keeps the input in build/fuzz."""
    seconds = os.environ.get("NPUPORT_TEST_FUZZ_SECONDS", "600")
    run(sys.executable, "-m", "tools.fuzz", target, "--build", build, "--seconds", seconds)
