// Kernels for check_routes.py. Each `run_NAME` takes floats in and out, and integers out.
#include <cuda_runtime.h>
#include <curand_kernel.h>

namespace at {
using Index = int;  // as an extension of torch's would name it
}

#define EACH(i, n) \
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < (n); i += blockDim.x * gridDim.x)
#define RUN(name) extern "C" void run_##name(const float* x, float* y, int* z, at::Index n)

__constant__ const float kFloor = 1e-3f;

// Host code may define what only device code is given.
inline float min(float a, float b) { return a < b ? a : b; }

template <typename T>
__device__ T between(const T* x, T place, int n, int& reads) {
  if (place < 0 || place >= n - 1) return 0;
  const int low = floor(place);
  reads += 2;
  return x[low] * (low + 1 - place) + x[low + 1] * (place - low);
}

template <typename scalar_t, int Taps>
__global__ void gather(const scalar_t* __restrict__ x, scalar_t* y, int* z, int n) {
  EACH(i, n) {
    scalar_t sum = 0;
    int reads = 0;
    for (int tap = 0; tap < Taps; ++tap) {
      if (tap == 1) continue;
      if (reads > 2 && x[i] > 0) break;
      sum += between(x, static_cast<scalar_t>(i + x[i] * tap * 3), n, reads);
    }
    y[i] = max(fabsf(sum), kFloor) / Taps + (i % 2 ? tanhf(sum) : powf(2, .5f * x[i]));
    z[i] = (reads - i) / 3 + (i - 7) % 4;
  }
}
RUN(gather) { gather<float, 5><<<2, 48>>>(x, y, z, n); }

__global__ void scatter(const float* x, float* y, int* z, int n) {
  const int i = (blockIdx.y * gridDim.x + blockIdx.x) * 32 + threadIdx.y * 8 + threadIdx.x;
  if (i >= n) return;
  x += i;
  unsigned hash = i * 2654435761u;
  hash ^= hash >> 15;
  atomicAdd(&y[hash % 7], *x);
  atomicAdd(z + ((unsigned)(i - 5) < 10), 1);
  const int lane = threadIdx.x;
  atomicAdd(z + 2, (threadIdx.x - 2 < 3) + 10 * (threadIdx.y < 100 - i) + 100 * (lane - 2 < 3));
}
RUN(scatter) { scatter<<<dim3(4, 2), dim3(8, 4)>>>(x, y, z, n); }

struct Window {
  const void* data;
  const float* bias;
  int size;
};

__global__ void windows(Window w, float* y, int* z) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i + 3 > w.size) return;
  float best[3] = {-9}, low = 0, high = 0;
  for (int k = 0; k < 3; k++) {
    const float value = ((const float*)w.data)[i + k] + (w.bias ? w.bias[k] : 1);
    best[(i + k) % 3] += value;
    (value < 1 ? low : high) += value;
  }
  y[i] = best[0] + 2 * best[1] + 3 * best[2] + low * high;
  z[i] = low < high && !(i & 1);
  for (int k = 0; k < 3 && ++k < 4;) {
    switch ((i + k) % 5) {
      case 0: z[i] += 10;
      case 1: z[i] += 100; break;
      case 2: continue;
      case 3: if (i > 100) return;
      default: z[i] *= 2;
    }
    z[i] += 1000;
  }
}
RUN(windows) { windows<<<1, 300>>>(Window{x, nullptr, n}, y, z); }

__global__ void sums(const float* x, float* y, int n) {
  extern __shared__ float part[];
  __shared__ int last;
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  part[threadIdx.x] = i < n ? x[i] : 0;
  if (threadIdx.x == 3) last = i;
  __syncthreads();
  float seen = 0;
  for (int step = blockDim.x / 2; step > 0; step >>= 1) {
    for (int k = 0; k < step; ++k) seen += x[k];
    if (threadIdx.x < step) part[threadIdx.x] += part[threadIdx.x + step];
    __syncthreads();
  }
  if (threadIdx.x == 0) y[blockIdx.x] = part[0] + last + seen;
}
RUN(sums) { sums<<<50, 4, 16>>>(x, y, n); }

// Each round's result is read, and then overwritten with no barrier between.
__global__ void rounds(const float* x, float* y) {
  __shared__ float best[8];
  const int t = threadIdx.x;
  float below = 99;
  for (int round = 0;;) {
    best[t] = x[t] < below ? x[t] : -99;
    __syncthreads();
    for (int step = 4; step > 0; step /= 2) {
      if (t < step) best[t] = max(best[t], best[t + step]);
      __syncthreads();
    }
    below = best[0];
    y[8 * round + t] = below;
    best[t] = 0;
    if (++round == 3) break;
    __syncthreads();
  }
}
RUN(rounds) { rounds<<<1, 8>>>(x, y); }

// Right only if a warp's threads go in step.
__global__ void in_step(const float* x, float* y) {
  __shared__ volatile float sum[12];
  const int t = threadIdx.x;
  sum[t + 4] = x[t];
  if (t < 4) sum[t] = 0;
  for (int step = 1; step < 8; step *= 2) sum[t + 4] += sum[t + 4 - step];
  y[t] = sum[t + 4];
}
RUN(in_step) { in_step<<<1, 8>>>(x, y); }

__global__ void noise(float* y) {
  curandState state;
  curand_init(7, threadIdx.x, 0, &state);
  y[threadIdx.x] = curand_uniform(&state);
  y[100 + threadIdx.x] = curand_normal(&state);
}
RUN(noise) { noise<<<1, 100>>>(y); }

__global__ void shuffles(const float* x, float* y) {
  y[threadIdx.x] = __shfl_down_sync(0xffffffff, x[threadIdx.x], 1);
}
RUN(shuffles) { shuffles<<<1, 32>>>(x + 1, y + 2); }

__global__ void slotted(const float* x, float* y, float scale) {
  y[threadIdx.x] = __shfl_xor_sync(0xffffffff, x[threadIdx.x], 1) * scale;
}
RUN(slotted) { slotted<<<1, 32>>>(x + 4, y, 0.5f); }
