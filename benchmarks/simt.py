"""Ported kernels on the host, beside the same work as a plain C++ loop."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

PROGRAM = r"""
#include <cuda_runtime.h>
#include <chrono>
#include <cstdio>

__global__ void axpy(const float* x, float* y, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] += 2 * x[i];
}

__global__ void sum(const float* x, float* total) {
  __shared__ float partial[256];
  partial[threadIdx.x] = x[blockIdx.x * 256 + threadIdx.x];
  for (int half = 128; half > 0; half /= 2) {
    __syncthreads();
    if (threadIdx.x < half) partial[threadIdx.x] += partial[threadIdx.x + half];
  }
  if (threadIdx.x == 0) atomicAdd(total, partial[0]);
}

template <class Work>
double seconds(Work work) {
  double best = 1e9;
  for (int run = 0; run < 5; ++run) {
    const auto start = std::chrono::steady_clock::now();
    work();
    const std::chrono::duration<double> took = std::chrono::steady_clock::now() - start;
    if (took.count() < best) best = took.count();
  }
  return best;
}

int main() {
  const int n = 1 << 23, few = 1 << 16;
  float *x, *y;
  cudaMalloc(&x, n * 4);
  cudaMalloc(&y, n * 4);
  cudaMemset(x, 0, n * 4);
  cudaMemset(y, 0, n * 4);
  const double kernel = seconds([=] { axpy<<<n / 256, 256>>>(x, y, n); });
  const double loop = seconds([=] { for (int i = 0; i < n; ++i) y[i] += 2 * x[i]; });
  const double tree = seconds([=] { sum<<<few / 256, 256>>>(x, y); });
  const double chain = seconds([=] {
    float total = 0;
    for (int i = 0; i < few; ++i) total += x[i];
    y[0] = total;
  });
  printf("elementwise %.1f, reduction with barriers %.0f\n", kernel / loop, tree / chain);
}
"""


def main() -> None:
    npuport = [sys.executable, "-m", "npuport"]
    emulator = [*npuport, "run", "--emulate", "--chip", "950"]
    with tempfile.TemporaryDirectory() as folder:

        def run(*command: str, **variables: str) -> str:
            environment = (
                os.environ | {"PYTHON": sys.executable, "OMP_NUM_THREADS": "1"} | variables
            )
            return subprocess.check_output(command, cwd=folder, env=environment, text=True)

        Path(folder, "main.cu").write_text(PROGRAM)
        run(*npuport, "review", ".", "--chip", "950", "--no-report")
        print("Times the plain loop's time, on one core:")
        for name, check in (("without the checks of memory", "0"), ("with them", "1")):
            run(*emulator, "bash", "build_npu.sh", "main.cu", "-o", "main", NPU_SIMT_CHECK=check)
            print(f"  {name}: {run(*emulator, './main').strip()}")


if __name__ == "__main__":
    main()
