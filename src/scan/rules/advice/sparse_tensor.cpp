#include "scan/python/python_file.h"

namespace npuport::scan::rules::sparse_tensor {

static void check(PythonFile& file);

extern const Rule rule{
    .name = "sparse-tensor",
    .category = Category::operators,
    .impact = Impact::high,
    .effort = 0.5,
    .verdict = Verdict::advice,
    .title = {"Sparse tensor", "稀疏张量"},
    .problem = {"torch_npu has few operators for sparse tensors, and no matrix product. If this "
                "tensor is on the device, multiplying by it raises.",
                "torch_npu 只为稀疏张量提供少量算子，其中没有矩阵乘法。若该张量在设备上，用它做"
                "矩阵乘法会报错。"},
    .steps = {"Keep the indices and the values as dense tensors, and multiply with "
              "`out.index_add_(0, rows, values[:, None] * x[columns])`.\n"
              "If the matrix is small, make it dense.",
              "把索引与数值保存为稠密张量，并用 "
              "`out.index_add_(0, rows, values[:, None] * x[columns])` 做乘法。\n"
              "若矩阵不大，可直接转为稠密矩阵。"},
    .before =
        "import torch\n"
        "y = torch.sparse_coo_tensor(edges, weights, device=device) @ x\n",
    .python = check,
};

static void check(PythonFile& file) {
  for (const Call& call : file.calls) {
    if (is_one_of(call.name, {"torch.sparse_coo_tensor", "torch.sparse.FloatTensor",
                              "torch.sparse.mm", "torch.sparse.addmm", "torch.spmm"})) {
      file.report(call.function, {.api = call.name});
    } else if (call.receiver && call.method == "to_sparse") {
      file.report(call.function["attribute"], {.api = ".to_sparse()"});
    }
  }
}

}  // namespace npuport::scan::rules::sparse_tensor
