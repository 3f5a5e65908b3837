"""LSTM and GRU in the forms for which torch_npu calls the aclop operators."""

import copy

import pytest
import torch
from torch import nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence
from torch.testing import assert_close
from torch.utils._pytree import tree_leaves


def assert_agrees(layer, use, *inputs, dtype=torch.float32, **tolerances):
    def outcome(device, dtype):
        own = copy.deepcopy(layer).to(device, dtype)
        given = [x.to(device, dtype, copy=True).requires_grad_() for x in inputs]
        results = tree_leaves(use(own, *given))
        sum(result.float().sin().sum() for result in results).backward()
        found = *results, *(x.grad for x in (*given, *own.parameters()))
        return [x.detach().cpu().float() for x in found if x is not None]

    assert_close(outcome("npu", dtype), outcome("cpu", torch.float32), **tolerances)


@pytest.mark.parametrize(
    "options",
    [{"num_layers": 3}, {"bias": False}, {"num_layers": 2, "bidirectional": True}],
    ids=str,
)
def test_an_lstm_agrees_with_torch(options):
    layer = nn.LSTM(5, 4, batch_first=True, **options)
    state = torch.randn(2, layer.num_layers * (1 + layer.bidirectional), 3, 4)
    assert_agrees(layer, lambda own, x, h, c: own(x, (h, c)), torch.randn(3, 6, 5), *state)


@pytest.mark.parametrize("both_ways", [False, True])
def test_packed_sequences_stop_at_their_lengths(both_ways):
    def use(own, x):
        output, last = own(pack_padded_sequence(x.detach(), [4, 2, 1]))
        # torch_npu misplaces the input's gradient, and drops that of a reversed layer's last state.
        return pad_packed_sequence(output)[0], [part[0] for part in last]

    assert_agrees(nn.LSTM(5, 4, 2, bidirectional=both_ways), use, torch.randn(4, 3, 5))


@pytest.mark.parametrize("bias", [False, True])
def test_an_lstm_cell_agrees_with_torch(bias):
    state = torch.randn(2, 3, 4)
    cell = nn.LSTMCell(5, 4, bias)
    assert_agrees(cell, lambda own, x, h, c: own(x, (h, c)), torch.randn(3, 5), *state)


def test_a_gru_in_bfloat16_agrees_with_torch():
    layer, x, h = nn.GRU(5, 4, 2, bidirectional=True), torch.randn(3, 2, 5), torch.randn(4, 2, 4)
    assert_agrees(layer, nn.GRU.__call__, x, h, dtype=torch.bfloat16, atol=0.04, rtol=0.04)


@pytest.mark.parametrize("kind", [nn.LSTM, nn.GRU])
def test_dropout_between_layers_is_left_out_with_a_finding(kind, findings):
    layer, x = kind(4, 4, 2, dropout=0.5).npu(), torch.randn(3, 2, 4).npu()
    without = layer.eval()(x)[0]
    assert "ignored-dropout" not in [finding.rule for finding in findings()]
    assert_close(layer.train()(x)[0], without)
    assert "ignored-dropout" in [finding.rule for finding in findings()]
