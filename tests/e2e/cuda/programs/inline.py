import torch
from torch.utils.cpp_extension import load_inline

KERNELS = """
#include <unistd.h>

template <class T>
__global__ void twice(torch::PackedTensorAccessor32<T, 2, torch::RestrictPtrTraits> x, T* y) {
  y[blockIdx.x * x.size(1) + threadIdx.x] = 2 * x[blockIdx.x][threadIdx.x];
}

void double_into(torch::Tensor x, torch::Tensor y) {
  TORCH_CHECK(x.device().is_cuda());
  AT_DISPATCH_FLOATING_TYPES(x.scalar_type(), "twice", [&] {
    twice<scalar_t><<<x.size(0), x.size(1)>>>(
        x.packed_accessor32<scalar_t, 2, torch::RestrictPtrTraits>(), y.data_ptr<scalar_t>());
  });
}

void linger() {
  cudaLaunchHostFunc(at::cuda::getCurrentCUDAStream(), [](void*) { usleep(200000); }, nullptr);
}
"""
DECLARATION = "void double_into(torch::Tensor x, torch::Tensor y); void linger();"
module = load_inline("twice", DECLARATION, KERNELS, functions=["double_into", "linger"])

x = torch.arange(8.0).cuda().view(2, 4)
y = torch.zeros(2, 2).cuda()
module.double_into(x[:, :2].t(), y)
print(y.tolist())

# A launch that names no stream waits for torch's, which a host function holds up here.
module.linger()
module.double_into(x[:, :2].t() + 1, y)
print(y.tolist())
for wrong in (x.view(float), x):
    try:
        module.double_into(wrong, torch.zeros(5).cuda())
    except RuntimeError as error:
        print(error)
