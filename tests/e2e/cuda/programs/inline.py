import torch
from torch.utils.cpp_extension import load_inline

KERNELS = """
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
"""
DECLARATION = "void double_into(torch::Tensor x, torch::Tensor y);"
module = load_inline("twice", DECLARATION, KERNELS, functions=["double_into"])

x = torch.arange(8.0).cuda().view(2, 4)
y = torch.zeros(2, 2).cuda()
module.double_into(x[:, :2].t(), y)
print(y.tolist())
for wrong in (x.view(float), x):
    try:
        module.double_into(wrong, torch.zeros(5).cuda())
    except RuntimeError as error:
        print(error)
