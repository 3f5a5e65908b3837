import pytest
import torch
import torch_npu
from torch.nn.functional import scaled_dot_product_attention
from torch.testing import assert_close

BLOCK, LENGTH, WIDTH = 128, 200, 64


@pytest.mark.parametrize("layout", ["BNSD", "TND"])
def test_it_equals_attention_under_the_dense_mask(layout):
    def laid_out(x):
        return x if layout == "BNSD" else x.transpose(1, 2).flatten(0, 1)

    plain = [torch.randn(2, n, LENGTH, WIDTH).half().float().requires_grad_() for n in (4, 2, 2)]
    blocks = (torch.rand(2, 4, 2, 2) < 0.5) | torch.eye(2, dtype=torch.bool)
    dense = blocks.repeat_interleave(BLOCK, 2).repeat_interleave(BLOCK, 3)[..., :LENGTH, :LENGTH]
    want = scaled_dot_product_attention(*plain, dense, scale=0.1, enable_gqa=True)
    want.square().sum().backward()

    own = [laid_out(x.detach()).half().npu().requires_grad_() for x in plain]
    got, _ = torch_npu.npu_block_sparse_attention(
        *own,
        blocks.char().npu(),
        [BLOCK, BLOCK],
        q_input_layout=layout,
        kv_input_layout=layout,
        num_key_value_heads=2,
        scale_value=0.1,
        actual_seq_lengths=[LENGTH] * 2,
        actual_seq_lengths_kv=[LENGTH] * 2,
        softmax_lse_flag=1,
    )
    got.square().sum().backward()
    for ours, theirs in zip(
        [got, *(x.grad for x in own)], [want, *(x.grad for x in plain)], strict=True
    ):
        assert_close(ours.cpu().float(), laid_out(theirs), rtol=1e-2, atol=1e-2)
