"""Programs that run together give what they give one after another."""

import pytest
import torch
import triton
import triton.language as tl
from npuport_interpreter import batches
from triton.language.extra.cann import extension, libdevice

PROGRAMS = 37


@triton.jit
def _larger(a, b):
    if a > b:
        return a
    return b


@triton.jit
def _affine(a, b, c, d):
    return a * c, b * c + d


@triton.jit
def shaped(x, out, CASE: tl.constexpr):
    """Each case mixes what differs between the programs with what they share."""
    program, side = tl.program_id(0), tl.arange(0, 4)
    at = side[:, None] * 4 + side
    own, shared = tl.load(x + program * 16 + at), tl.load(x + at)
    number = tl.load(x + program)
    if CASE == "ranks":
        result = shared * number + tl.load(x + program + side) - side[:, None]
    elif CASE == "where":
        result = tl.where(number > 0, shared, tl.where(side < program % 5, 1.0, own))
    elif CASE == "masks":
        result = tl.load(x + at, side < program % 5, 2.0) + tl.load(x + at, program > 9, own)
    elif CASE == "dot":
        result = tl.dot(own.T, shared, own)
    elif CASE == "reduce":
        result = own - tl.max(own, 1)[:, None] + tl.sum(own, -2) + tl.min(own, keep_dims=True)
    elif CASE == "argmax":
        result = shared + tl.argmax(own, 0)
    elif CASE == "scan":
        result = tl.associative_scan((own, shared), 0, _affine)[1] + tl.cumsum(own, 1, True)
    elif CASE == "branching reduce":
        result = shared + tl.reduce(own, 1, _larger)[:, None]
    elif CASE == "join":
        left, right = tl.split(tl.join(own, shared).reshape(2, 4, 4).permute(1, 2, 0))
        result = left - 2 * right
    elif CASE == "gather":
        result = tl.gather(shared, (at + program) % 4, 1)
    elif CASE == "slices":
        row = extension.extract_slice(own, (program % 4, 0), (1, 4), (1, 1))
        result = extension.insert_slice(shared, row, (1, 0), (1, 4), (1, 1))
        result += extension.get_element(own, (2, 3)) + extension.sort(own, 0)
    elif CASE == "libdevice":
        result = libdevice.atan2(shared, number)
    elif CASE == "histogram":
        result = own + tl.histogram((side * program) % 4, 4)
    else:
        block = tl.make_block_ptr(x, (30, 4), (4, 1), (0, 0), (4, 4), (1, 0))
        result = tl.load(block.advance((program, 0)), boundary_check=(0,))
    tl.store(out + program * 16 + at, result)


def _padded(rows, count):
    return torch.cat([rows, torch.zeros(count - len(rows), 4)])


def _scanned(own, shared):
    rows = [shared[0]]
    for row in range(1, 4):
        rows.append(rows[-1] * own[row] + shared[row])
    return torch.stack(rows) + own.flip(1).cumsum(1).flip(1)


def _joined(own, shared):
    left, right = torch.stack([own, shared], -1).reshape(2, 4, 4)
    return left - 2 * right


SIDE = torch.arange(4)
EXPECTED = {
    "ranks": lambda x, p, own, shared: shared * x[p] + x[p : p + 4] - SIDE[:, None],
    "where": lambda x, p, own, shared: shared if x[p] > 0 else own.where(p % 5 <= SIDE, 1),
    "masks": lambda x, p, own, shared: shared.where(p % 5 > SIDE, 2) + (shared if p > 9 else own),
    "dot": lambda x, p, own, shared: own.T @ shared + own,
    "reduce": lambda x, p, own, shared: own - own.amax(1, True) + own.sum(0) + own.min(),
    "argmax": lambda x, p, own, shared: shared + own.argmax(0),
    "scan": lambda x, p, own, shared: _scanned(own, shared),
    "branching reduce": lambda x, p, own, shared: shared + own.amax(1, True),
    "join": lambda x, p, own, shared: _joined(own, shared),
    "gather": lambda x, p, own, shared: shared.roll(-p, 1),
    "slices": lambda x, p, own, shared: (
        torch.stack([shared[0], own[p % 4], *shared[2:]]) + own[2, 3] + own.sort(0).values
    ),
    "libdevice": lambda x, p, own, shared: shared.atan2(x[p]),
    "histogram": lambda x, p, own, shared: own + (SIDE * p % 4).bincount(minlength=4),
    "block pointer": lambda x, p, own, shared: _padded(x.view(-1, 4)[:30][p : p + 4], 4),
}


@pytest.mark.parametrize("case", EXPECTED)
def test_each_program_gets_its_own_result(case):
    x = torch.randn(PROGRAMS, 4, 4, generator=torch.Generator().manual_seed(0))
    expected = torch.stack([EXPECTED[case](x.flatten(), p, x[p], x[0]) for p in range(PROGRAMS)])
    for _ in range(2):  # The second launch takes the shortcuts from its first program on.
        out = torch.zeros_like(x).npu()
        shaped[(PROGRAMS,)](x.npu(), out, case)
        torch.testing.assert_close(out.cpu(), expected)


@triton.jit
def collatz(numbers, steps):
    at = tl.program_id(0)
    number = tl.load(numbers + at)
    while number != 1:
        tl.store(steps + at, tl.load(steps + at) + 1)
        if number % 2:
            number = 3 * number + 1
        else:
            number //= 2


def test_programs_that_part_after_a_write_make_it_once():
    def count(number):
        return number != 1 and 1 + count(3 * number + 1 if number % 2 else number // 2)

    steps = torch.zeros(200, dtype=torch.int32).npu()
    collatz[(200,)](torch.arange(1, 201).npu(), steps)
    assert steps.tolist() == [count(number) for number in range(1, 201)]


@triton.jit
def strided(x, n, DOWN: tl.constexpr):
    program, programs = tl.program_id(0), tl.num_programs(0)
    if DOWN:
        for at in tl.range(n - 1 - program, -1, step=-programs):
            tl.store(x + at, tl.load(x + at) + at)
    else:
        for at in range(program, n, programs):
            tl.store(x + at, tl.load(x + at) + at)


@pytest.mark.parametrize("down", [False, True])
@pytest.mark.parametrize("n", [5, 100])
@pytest.mark.parametrize("most_written", [7, 2**24])
def test_loops_of_other_starts_and_lengths(monkeypatch, down, n, most_written):
    monkeypatch.setattr(batches, "_MOST_WRITTEN", most_written)
    x = torch.zeros(n + 8, dtype=torch.int32).npu()
    strided[(8,)](x, n, down)
    assert x.tolist() == [*range(n)] + [0] * 8


@triton.jit
def places(out):
    x, y, z = tl.program_id(0), tl.program_id(1), tl.program_id(2)
    tl.store(out + (x * tl.num_programs(1) + y) * tl.num_programs(2) + z, x * 10000 + y * 100 + z)


def test_a_grid_of_three_axes_and_several_batches():
    out = torch.zeros(30, 20, 5, dtype=torch.int64).npu()
    places[out.shape](out)
    x, y, z = torch.meshgrid(*map(torch.arange, out.shape), indexing="ij")
    assert torch.equal(out.cpu(), x * 10000 + y * 100 + z)


@triton.jit
def chained(ready, sums):
    """Each program from the third on waits for the one before it, and the odd ones part first."""
    program = tl.program_id(0)
    own = program
    if program % 2:
        own = 100 * program
    if program > 1:
        looks = 0
        while tl.atomic_add(ready + program - 1, 0) == 0 and looks < 3:
            looks += 1
        own += tl.load(sums + program - 1)
    tl.store(sums + program, own)
    if program > 0:
        tl.atomic_xchg(ready + program, 1)


def test_programs_with_atomics_run_in_order():
    ready, sums = (torch.zeros(9, dtype=torch.int32).npu() for _ in range(2))
    chained[(9,)](ready, sums)
    assert sums.tolist() == torch.tensor([0, 100, 2, 300, 4, 500, 6, 700, 8]).cumsum(0).tolist()


@triton.jit
def talkative():
    if tl.program_id(0) > 0:
        tl.device_print("has", tl.program_id(0) + tl.arange(0, 2))


def test_each_program_prints_once(capsys):
    talkative[(4,)]()
    said = [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]
    assert said == [f"({p}, 0, 0) has: [{p} {p + 1}]" for p in (1, 2, 3)]


@triton.jit
def copy(x, out):
    at = tl.program_id(0) * 4 + tl.arange(0, 4)
    tl.store(out + at, tl.load(x + at))


def test_an_access_out_of_bounds_names_its_program(findings):
    out = torch.ones(32).npu()
    copy[(8,)](torch.full((22,), 2.0).npu(), out)
    assert out.tolist() == [2] * 22 + [0] * 10
    [found] = [each.message for each in findings() if each.rule == "kernel-out-of-bounds"]
    assert found == "copy: program (5, 0, 0) reads element 22 of `x`, which has 22."


@triton.jit
def unaligned(raw, out):
    program = tl.program_id(0)
    tl.store(out + program, tl.load((raw + program).to(tl.pointer_type(tl.int16))))


def test_a_load_need_not_be_aligned():
    out = torch.zeros(4, dtype=torch.int16).npu()
    unaligned[(4,)](torch.arange(5).to(torch.uint8).npu(), out)
    assert out.tolist() == [p + 256 * (p + 1) for p in range(4)]
