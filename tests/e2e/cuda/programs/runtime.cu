// Host calls and device names of the table, with what each gives. A port must print the same.
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_runtime.h>
#include <unistd.h>

#include <cstdio>

#define SHOW(...) printf("%s: %g\n", label, static_cast<double>(__VA_ARGS__))

__global__ void atomics(int* i, unsigned* u) {
  const int t = threadIdx.x;
  atomicAdd(&i[0], t);
  atomicSub(&i[1], t);
  atomicMax(&i[2], t);
  atomicMin(&i[3], -t);
  atomicOr(&i[4], t);
  atomicXor(&i[5], t * t);
  atomicCAS(&i[6], 0, 7);
  atomicExch(&i[7], 9);
  atomicInc(&u[0], 10);
  __threadfence();
}

__global__ void warps(int* i) {
  const int t = threadIdx.x;
  const int moved = __shfl_sync(0xffffffff, t, 5) + __shfl_up_sync(0xffffffff, t, 2);
  const int votes = __any_sync(0xffffffff, t == 3) + 2 * __all_sync(0xffffffff, t < 9);
  __syncwarp();
  if (t == 7) i[0] = 100 * moved + votes + __clz(t) + __ffs(t);
}

__global__ void halves(__half* h, int* i) {
  const __half2 two = __float2half2_rn(2), three = __halves2half2(h[0], __float2half(3));
  const __nv_bfloat16 wide = __float2bfloat16(__low2float(__hfma2(two, three, __hneg2(two))));
  i[0] = __float2int_rn(__bfloat162float(wide) + __high2float(__hmul2(two, three)) * __expf(0));
}

__global__ void __launch_bounds__(32, 2) twice(int* i) { i[0] *= 2; }

void linger(void*) { usleep(200000); }

int* numbers;

void show(const char* label, int count) {
  int host[9];
  cudaMemcpy(host, numbers, sizeof host, cudaMemcpyDeviceToHost);
  cudaMemset(numbers, 0, sizeof host);
  for (int n = 0; n < count; ++n) SHOW(host[n]);
}

int main() {
  cudaStream_t stream;
  cudaEvent_t start, stop;
  __half *pinned, *on_device;
  cudaSetDevice(0);
  cudaStreamCreate(&stream);
  cudaEventCreate(&start);
  cudaEventCreateWithFlags(&stop, cudaEventDisableTiming);
  cudaMalloc(&numbers, 9 * sizeof(int));
  cudaMalloc(&on_device, sizeof(__half));
  cudaMallocHost(&pinned, sizeof(__half));
  cudaMemset(numbers, 0, 9 * sizeof(int));

  atomics<<<1, 32>>>(numbers, reinterpret_cast<unsigned*>(numbers + 8));
  show("atomics", 9);
  warps<<<1, 32>>>(numbers);
  show("warps", 1);

  *pinned = __float2half(5);
  cudaEventRecord(start);
  cudaStreamWaitEvent(stream, start, 0);
  cudaMemcpyAsync(on_device, pinned, sizeof(__half), cudaMemcpyHostToDevice, stream);
  halves<<<1, 1, 0, stream>>>(on_device, numbers);
  cudaEventRecord(stop, stream);
  cudaEventSynchronize(stop);
  show("halves", 1);

  // The null stream and a blocking stream wait for each other.
  cudaLaunchHostFunc(stream, linger, nullptr);
  cudaMemsetAsync(numbers, 3, 1, stream);
  twice<<<1, 1>>>(numbers);
  cudaLaunchHostFunc(0, linger, nullptr);
  cudaMemsetAsync(numbers + 1, 5, 1);
  twice<<<1, 1, 0, stream>>>(numbers + 1);
  show("order", 2);

  // A kernel may take this much shared memory without asking for it.
  const char* label = "shared";
  int bytes = 0;
  cudaDeviceGetAttribute(&bytes, cudaDevAttrMaxSharedMemoryPerBlock, 0);
  warps<<<1, 32, bytes>>>(numbers);
  SHOW(cudaGetLastError() == cudaSuccess && cudaDeviceSynchronize() == cudaSuccess);
  label = "done";
  SHOW(cudaStreamQuery(stream) == cudaSuccess && cudaEventQuery(stop) != cudaErrorNotReady);
  label = "null";
  void* nothing = &bytes;
  SHOW(cudaMalloc(&nothing, 0) == cudaSuccess && cudaFree(nothing) == cudaSuccess &&
       cudaFree(0) == cudaSuccess && cudaFreeHost(nullptr) == cudaSuccess);
  cudaFreeHost(pinned);
  cudaFree(on_device);
  cudaStreamDestroy(stream);
}
