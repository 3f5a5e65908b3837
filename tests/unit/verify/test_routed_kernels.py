from npuport.verify.routed_kernels import lines_that_ran

SOURCE = b"""\
#include "npu_include/npu_runtime.h"
__global__ void translated(NPU_GRID,
                           float* x) {
  NPU_TRITON(R"python(
def kernel(x): # ; } __global__
)python", x);
  if (x) { *x = '}'; }  // }
}
__global__ void slotted(NPU_GRID, float* x) {
  NPU_SLOT(R"python(
def kernel(grid, block, x): x.zero_()
)python");
  *x = 0;
}
void host() { puts("NPU_SLOT(R"); }
"""


def test_a_kernel_that_was_not_launched_did_not_run():
    assert lines_that_ran(SOURCE, []) == {1, 15}


def test_a_launch_runs_the_route_and_not_the_cpp():
    assert lines_that_ran(SOURCE, [4]) == {1, 2, 3, 4, 5, 6, 15}
    assert lines_that_ran(SOURCE.replace(b"\n", b"\r\n"), [12]) == {1, 9, 10, 11, 12, 15}


def test_a_file_with_no_route_ran_whole():
    assert lines_that_ran(b"__global__ void k() {\n}\n", []) == {1, 2}
