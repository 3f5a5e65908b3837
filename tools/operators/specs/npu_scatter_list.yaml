format: 1
page: $OPS/ops-nn/index/scatter_list/docs/aclnnScatterList.md
name: npu_scatter_list
call: {var: self, indice: indices}
samples:
  - self=[tensor(2, 8, 16), tensor(2, 8, 16)], indices=tensor(2), updates=tensor(2, 2, 1, 16)
  - self=[tensor(2, 8, 16), tensor(2, 8, 16)], indices=tensor(2), updates=tensor(2, 2, 8, 1),
    mask=tensor(2), axis=-1
