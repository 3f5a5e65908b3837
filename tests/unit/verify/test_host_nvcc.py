"""What the reference's build takes out of an original's preprocessed CUDA."""

import subprocess
import sys
from types import SimpleNamespace

import pytest

from npuport.verify.instrument.cuda_shim import extensions
from npuport.verify.instrument.cuda_shim.host_nvcc import for_the_host

BY_ADDRESS = """
#include <curand_kernel.h>
template <int N> __global__ void fill(int* x, short first) {
  x[threadIdx.x] = first + N * threadIdx.x;
}
int main() {
  int numbers[2], *x = numbers;
  short first = 5;
  void *kernel = (void*)fill<3>, *arguments[] = {&x, &first};
  cudaLaunchKernel(kernel, 1, 2, arguments, 0, nullptr);
  printf("%d %d", x[0], x[1]);
}
"""


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (
            "k<T, 2><<<g,\n b>>>(x);",
            "host_cuda::launch([=](auto... all) { k<T, 2>(all...); }, g,\n b)(x);",
        ),
        (
            "__global__ void k(P p); f((void*)k<T, 2>, (void*)kept);",
            " void k(P p); f(host_cuda::address_of(k<T, 2>), (void*)kept);",
        ),
        ("extern __shared__ int s[];", "auto* s = npu_port::dynamic_ubuf<int >();"),
        ("const auto& the_type = x.type();", "const auto& the_type = x.scalar_type();"),
        ("check(x.type().is_cuda());", "check(x.is_cpu());"),
    ],
)
def test_the_projects_files_change_and_no_librarys(before, after):
    text = '# 1 "kernel.cu"\n{}\n# 1 "/library/header.h"\n{}\n'
    assert for_the_host(text.format(before, before), ("/library",)) == text.format(after, before)


def test_a_kernel_is_launched_by_its_address(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", SimpleNamespace(__path__=[str(tmp_path)]))
    (tmp_path / "main.cpp").write_text(BY_ADDRESS)
    folders = [f"-I{folder}" for folder in extensions._folders()]
    command = ["g++", "-std=c++17", *extensions._flags([]), "-O0", *folders, "main.cpp"]
    subprocess.run(command, cwd=tmp_path, check=True)
    assert subprocess.check_output(tmp_path / "a.out") == b"5 8"
