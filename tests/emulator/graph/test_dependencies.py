"""Random programs, against an oracle that knows nothing of strides: it mirrors each tensor by one
that holds, in each element, the number of the step that last wrote it."""

import random

import pytest
import torch


def random_view(rng, tensor):
    """A function that takes the same view of `tensor` and of its mirror."""
    if tensor.dim() == 0:
        return lambda t: t.unsqueeze(0)
    axis, other = rng.randrange(tensor.dim()), rng.randrange(tensor.dim())
    start = rng.randrange(tensor.size(axis))
    part = (slice(None),) * axis + (slice(start, rng.randint(start + 1, 7), rng.randint(1, 3)),)
    views = [
        lambda t: t[part],
        lambda t: t[part],
        lambda t: t.select(axis, start),
        lambda t: t.transpose(axis, other),
        lambda t: t.chunk(2, axis)[-1],
        lambda t: t.detach(),
    ]
    if axis != other:
        views.append(lambda t: t.diagonal(0, axis, other))
    return rng.choice(views)


def run_random_program(rng, x, mirror, expected):
    pairs = [(x, mirror)]
    for _ in range(60):
        tensor, mirror = rng.choice(pairs)
        action = rng.choice(["view"] * 4 + ["new", "update", "update", "overwrite", "read"])
        if action == "view":
            view = random_view(rng, tensor)
            pairs.append((view(tensor), view(torch.from_numpy(mirror)).numpy()))
            continue
        expected.append(set() if action == "overwrite" else set(mirror.flat))
        if action == "new":
            pairs.append((tensor.sin(), mirror[..., None].copy()[..., 0]))
            pairs[-1][1][...] = len(expected)
        elif action == "read":
            tensor.sum()
        else:
            tensor.mul_(2) if action == "update" else tensor.fill_(1)
            mirror[...] = len(expected)


@pytest.mark.parametrize("seed", range(100))
def test_edges_agree_with_the_oracle(trace, seed):
    expected = []
    x = torch.zeros(4, 5, 6)
    mirror = torch.zeros(x.shape, dtype=torch.long).numpy()
    graph = trace(lambda x: run_random_program(random.Random(seed), x, mirror, expected), x)
    assert [set(graph.predecessors(step)) for step in graph][1:] == expected
