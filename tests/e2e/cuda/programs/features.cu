// Each check prints its name, and "ok" if the device's answer is the host's.
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_runtime.h>

#include <cstdio>
#include <string>
#include <vector>

#define CHECK(call)                                               \
  do {                                                            \
    cudaError_t status = (call);                                  \
    if (status != cudaSuccess) puts(cudaGetErrorString(status));  \
  } while (0)
#define EACH(i, n) \
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < (n); i += blockDim.x * gridDim.x)

struct Line {
  const float* x;
  float *y, scale;
  int2 range;
};

__global__ void number(float* y) {
  y[(blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x] += 1;
}

template <class T>
__global__ void fill(T* y, int n) { EACH(i, n) y[i] = i % 7; }

__global__ void scale(const Line line) {
  EACH(i, line.range.y) if (i >= line.range.x) line.y[i] = __ldg(&line.x[i]) * line.scale;
}

__device__ __forceinline__ float warp_sum(float x) {
  for (int step = warpSize / 2; step > 0; step /= 2) x += __shfl_down_sync(0xffffffff, x, step);
  return x;
}

__global__ void sum(const float* x, float* total, int n) {
  extern __shared__ float partial[];
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  const float own = warp_sum(i < n ? x[i] : 0);
  if (threadIdx.x % warpSize == 0) partial[threadIdx.x / warpSize] = own;
  __syncthreads();
  if (threadIdx.x < warpSize) {
    const float all = warp_sum(threadIdx.x < blockDim.x / warpSize ? partial[threadIdx.x] : 0);
    if (threadIdx.x == 0) atomicAdd(total, all);
  }
}

__global__ void transpose(const float* x, float* y) {
  __shared__ float tile[8][8];
  tile[threadIdx.y][threadIdx.x] = x[threadIdx.y * 8 + threadIdx.x];
  __syncthreads();
  y[threadIdx.y * 8 + threadIdx.x] = tile[threadIdx.x][threadIdx.y];
}

__global__ void vote(float* y) {
  y[threadIdx.x] = __popc(__ballot_sync(0xffffffff, threadIdx.x % 4 == 0)) +
                   100 * __shfl_xor_sync(0xffffffff, threadIdx.x, 1);
}

__global__ void narrow(float* y) {
  const __half2 pair = __hadd2(__float2half2_rn(2048), __halves2half2(__float2half(1), __float2half(3)));
  y[0] = __half22float2(pair).x;
  y[1] = __half22float2(pair).y;
  y[2] = __bfloat162float(__float2bfloat16(257));
}

__device__ int own_block() { return blockIdx.x; }
__global__ void through_helper(float* y) { y[own_block()] = 1; }

__global__ void past_the_end(float* y) { y[threadIdx.x << 20] = 1; }
__global__ void past_shared(float* y, int i) {
  __shared__ float few[4];
  few[i] = y[0];  // past few
  y[1] = few[0];
}
__global__ void early_return() {
  if (threadIdx.x >= 16) return;
  __syncthreads();  // half the block
}
__global__ void two_barriers(float* y) {
  if (threadIdx.x < 16) {
    __syncthreads();
  } else {
    y[0] = 1;
    __syncthreads();
  }
}

constexpr int n = 70000;
float *x, *y;

template <class Expected>
void expect(const char* name, int count, Expected expected) {
  std::vector<float> got(n);
  CHECK(cudaGetLastError());
  CHECK(cudaMemcpy(got.data(), y, n * sizeof(float), cudaMemcpyDeviceToHost));
  CHECK(cudaMemset(y, 0, n * sizeof(float)));
  int wrong = 0;
  for (int i = 0; i < n; ++i) wrong += got[i] != (i < count ? expected(i) : 0);
  printf("%s %s\n", name, wrong ? "wrong" : "ok");
}

void misbehave(const std::string& how) {
  float on_host[32];
  if (how == "past_the_end") past_the_end<<<1, 2>>>(y);
  if (how == "host_memory") number<<<1, 1>>>(std::vector<float>(on_host, on_host + 32).data());
  if (how == "past_shared") past_shared<<<1, 1>>>(y, 4);
  if (how == "past_dynamic") sum<<<1, 64, sizeof(float)>>>(x, y, 64);
  if (how == "early_return") early_return<<<1, 32>>>();
  if (how == "two_barriers") two_barriers<<<1, 32>>>(y);
  if (how == "large_block") number<<<1, 1025>>>(y);
  if (how == "through_helper") through_helper<<<n, 1>>>(y);
}

int main(int count, char** words) {
  cudaStream_t stream;
  CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  CHECK(cudaMalloc(&x, n * sizeof(float)));
  CHECK(cudaMalloc((void**)&y, n * sizeof(float)));
  CHECK(cudaMemsetAsync(y, 0, n * sizeof(float), stream));
  fill<<<3, 64, 0, stream>>>(x, n);
  CHECK(cudaStreamSynchronize(stream));
  if (count > 1) misbehave(words[1]);

  number<<<n, 1>>>(y);
  expect("long_grid", n, [](int) { return 1; });
  number<<<dim3(100, 70, 10), 1>>>(y);
  expect("deep_grid", n, [](int) { return 1; });
  fill<float><<<n, 2>>>(y, n);
  expect("strided", n, [](int i) { return i % 7; });
  Line line{x, y, 2, make_int2(5, 900)};
  scale<<<2, 32>>>(line);
  expect("struct", 900, [](int i) { return i < 5 ? 0 : i % 7 * 2; });
  void* arguments[] = {&line};
  CHECK(cudaLaunchKernel((void*)scale, 2, 32, arguments, 0, 0));
  expect("by_address", 900, [](int i) { return i < 5 ? 0 : i % 7 * 2; });
  sum<<<(n + 255) / 256, 256, 8 * sizeof(float)>>>(x, y, n);
  expect("sum", 1, [](int) { return n * 3; });
  transpose<<<1, dim3(8, 8)>>>(x, y);
  expect("transpose", 64, [](int i) { return (i % 8 * 8 + i / 8) % 7; });
  vote<<<1, 64>>>(y);
  expect("vote", 64, [](int i) { return 8 + 100 * (i ^ 1); });
  narrow<<<1, 1>>>(y);
  expect("narrow", 3, [](int i) { return i == 0 ? 2048 : i == 1 ? 2052 : 256; });
  through_helper<<<9, 1>>>(y);
  expect("helper", 9, [](int) { return 1; });
  CHECK(cudaFree(x));
}
