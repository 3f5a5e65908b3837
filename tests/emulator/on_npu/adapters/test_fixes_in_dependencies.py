"""The run-time fixes that would hide a rejection from other tests, each in a process of its own."""

import subprocess
import sys

import pytest

from npuport.port.compat import compose_npu_compat

PROGRAM = """
import sys, torch
in_float32 = torch.autocast("cuda", enabled=False)(lambda x: x @ x)
import npu_compat

def agrees(use, *tensors):
    def outcome(device):
        own = [t.to(device, copy=True).requires_grad_(t.is_floating_point()) for t in tensors]
        result = use(*own)
        assert result.device.type == device
        if result.requires_grad:
            result.to_dense().square().sum().backward()
        found = result, *(t.grad for t in own)
        return [x.detach().cpu().to_dense() for x in found if x is not None]
    torch.testing.assert_close(outcome("npu"), outcome("cpu"))

def check(name, use, *tensors):
    try:
        agrees(use, *tensors)
        print(name, "agrees")
    except Exception as error:
        print(name, repr(str(error)[:300]))

torch.manual_seed(0)
x, last = torch.randn(2, 3, 4, 4), torch.channels_last
check("to", lambda x: x.to(memory_format=last) * 2, x)
check("contiguous", lambda x: x.contiguous(memory_format=last) * 2, x)
conv = torch.nn.Conv2d(3, 1, 2).requires_grad_(False)
check("module", lambda x: conv.to(x.device, memory_format=last)(x), x)
check("factory", lambda x: torch.empty(x.shape, device=x.device, memory_format=last).fill_(1), x)
assert x.to(memory_format=last).is_contiguous(memory_format=last)
assert x.npu().to("cpu", memory_format=last).is_contiguous(memory_format=last)
with torch.device("npu"):
    assert torch.empty(1).device.type == "npu"

small = torch.tensor([[-128, -7, 0], [5, 100, 127]])
check("neg", torch.neg, small.to(torch.uint8))
check("sign", torch.sign, small.to(torch.int8))
check("remainder", lambda x: x % 6, small.to(torch.int8))
check("promoted", lambda x: x % 2.5, small.to(torch.int16))
check("relu_", torch.relu_, small.to(torch.int16))
check("index_fill", lambda x, i: x.index_fill(1, i, 9), small.to(torch.uint8), torch.tensor([2]))
check("max", lambda x: x.max(1).values, small.to(torch.int8))

square = torch.ones(2, 2, device="npu")
for region in torch.autocast("cuda"), torch.autocast(device_type="cuda"), torch.cuda.amp.autocast():
    with region:
        assert ((square @ square).dtype, in_float32(square).dtype) == (torch.half, torch.float)
assert (square @ square).dtype == torch.float
for scaler in torch.amp.GradScaler(), torch.amp.GradScaler("cuda"), torch.cuda.amp.GradScaler():
    assert scaler.scale(square.sum()).item() == 4 * 2**16

places = torch.tensor([[0, 2, 2, 0], [1, 0, 1, 1]])
weights, dense = torch.randn(4), torch.randn(2, 5)
def graph(like):
    return torch.sparse_coo_tensor(places, weights, (3, 2)).to(like.device)
check("spmm", lambda x: torch.spmm(graph(x), x), dense)
check("sparse.mm", lambda x: torch.sparse.mm(graph(x).coalesce(), x), dense)
check("matmul", lambda x: graph(x) @ x, dense)
check("from-the-right", lambda x: x.t() @ graph(x).t(), dense)
check("sum-of-two", lambda x: (graph(x) + graph(x) * 2).to_dense() @ x, dense)
check("embedding", lambda w, i: torch.nn.functional.embedding(i, w, sparse=True), dense, places[1])

wide = torch.randn(3, 3, dtype=torch.float64)
check("cast", lambda x: ((x.double() + 1e9) - 1e9).sin().float(), x)
check("wide-product", lambda a, b: (a @ b) @ b[0] + a[0] @ b.expand(2, 3, 3), wide, wide.t())
check("wide-sum", lambda x: x.sum(1, dtype=torch.float64), x)
check("wide-sort", lambda a: torch.nn.functional.silu(a).sort().values.std(0), wide)
check("wide-in-place", lambda a: (a * 1).t().masked_fill_(a > 0, 1e-50).expm1_(), wide)
check("wide-out", lambda a: torch.cumsum(a.detach(), 0, out=a.new_empty(0)), wide)
check("wide-complex", lambda a: torch.cat([torch.polar(a * a, a)] * 2).real, wide)
def with_numbers(x):
    return (2 - x % 0.3) ** 2 + torch.where(x > 0, x, 0.1).detach() // 0.25 + x.xlogy(3)
check("wide-numbers", with_numbers, wide)
check("narrow-numbers", with_numbers, x)
def running_mean(a):
    norm = torch.nn.BatchNorm1d(3).to(a.device).double()
    norm(a)
    return norm.running_mean
check("wide-buffers", running_mean, wide)

from torch.nn.utils import rnn
def recurrent(kind, lengths=None, **options):
    layers = kind(4, 4, 3, batch_first=True, **options)
    def use(x):
        if lengths:
            x = rnn.pack_padded_sequence(x, lengths, batch_first=True, enforce_sorted=False)
        y, last = layers.to(x.data.device)(x)
        found = [y.data, rnn.pad_packed_sequence(y, True, -1.5, 5)[0]] if lengths else [y]
        return torch.cat([part.flatten() for part in (*found, *last)])
    return use
check("lstm-dropout", recurrent(torch.nn.LSTM, dropout=1.0, bidirectional=True), x[0])
check("gru-dropout", recurrent(torch.nn.GRU, dropout=1.0), x[0])
check("packed-lstm", recurrent(torch.nn.LSTM, [1, 4, 3], bidirectional=True), x[0])
check("packed-gru", recurrent(torch.nn.GRU, [2, 2, 3], bidirectional=True, bias=False), x[0])
check("packed-rnn", recurrent(torch.nn.RNN, [2, 4, 3]), x[0])
"""


@pytest.fixture(scope="module")
def printed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("port")
    fixes = [
        "autocast",
        "channels-last",
        "float64",
        "narrow-integers",
        "recurrent",
        "sparse",
    ]
    (folder / "npu_compat.py").write_bytes(compose_npu_compat([], fixes))
    done = subprocess.run(
        [sys.executable, "-c", PROGRAM], cwd=folder, capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_each_use_agrees_with_the_cpu(printed):
    assert [line for line in printed.splitlines() if not line.endswith(" agrees")] == []
    assert printed.count(" agrees") == PROGRAM.count('\ncheck("')
