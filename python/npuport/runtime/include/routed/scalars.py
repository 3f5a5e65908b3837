"""Rewrites a translation so that its threads run one by one, each on scalars."""

from __future__ import annotations

import ast
import functools
import re
from typing import Any


@functools.lru_cache(maxsize=None)  # noqa: UP033 (the port may run on Python 3.8)
def on_scalars(source: str, lane: str) -> str:
    source = re.sub(r"tl\.max\((\w+)\.to\(tl\.int32\), 0\) > 0", r"\1", source)
    source = source.replace("tl.broadcast_to(", "(").replace(", [LANES])", ")")
    tree = ast.parse(source.replace("tl.arange(0, LANES)", lane))
    for call in ast.walk(tree):
        # The compiler fails on a scalar that it has loaded for a mask alone, and for no value.
        if isinstance(call, ast.Call) and re.match(r"tl\.(store|atomic)", ast.unparse(call.func)):
            _, value, mask = call.args
            call.args[1] = ast.Call(ast.Name("tl.where"), [mask, value, ast.Constant(0)], [])
    return ast.unparse(tree)


def _names(nodes: list[ast.stmt], use: type) -> set[str]:
    found = (each for node in nodes for each in ast.walk(node) if isinstance(each, ast.Name))
    return {each.id for each in found if isinstance(each.ctx, use)}


def _without_loops(body: list[Any]) -> list[ast.stmt]:
    inner = (_without_loops(each.body) if isinstance(each, ast.While) else [each] for each in body)
    return [each for part in inner for each in part if isinstance(each, ast.Assign)]


def _has_barrier(statement: ast.stmt) -> bool:
    return "debug_barrier" in ast.dump(statement)


def _in_step(body: list[Any], shared: dict[str, str]) -> list[ast.stmt]:
    """Adds a barrier between a read and a write of one array, for kernels that count on a warp."""

    def clash(first: set[tuple[str, bool]], second: set[tuple[str, bool]]) -> bool:
        return any((array, not is_read) in first for array, is_read in second)

    result: list[ast.stmt] = []
    earlier: set[tuple[str, bool]] = set()
    for each in body:
        accesses = re.findall(r"tl\.(load|store|atomic_\w+)\((\w+)", ast.unparse(each))
        uses = {(shared[name], verb == "load") for verb, name in accesses if name in shared}
        if isinstance(each, ast.While):
            each.body = _in_step(each.body, shared)
        if _has_barrier(each):
            earlier = set()
        elif clash(earlier, uses):
            result += ast.parse("tl.debug_barrier()").body
            earlier = uses
        else:
            earlier |= uses
        result.append(each)
    return result


@functools.lru_cache(maxsize=None)  # noqa: UP033
def in_turns(source: str, shared: tuple[tuple[int, str], ...]) -> tuple[str, int]:
    """A translation on scalars, whose threads take turns from one barrier to the next.

    Also how many variables each thread keeps in `spill_area` meanwhile. `shared` has the places
    of the arguments that are shared memory, each with a name for that memory.
    """
    tree: Any = ast.parse(on_scalars(source, "thread"))
    parameters = [each.arg for each in tree.body[-1].args.args if each.arg != "spill_area"]
    task, turns = tree.body[-1].body[-1], []
    threads = "blockDim_x * blockDim_y * blockDim_z"

    def turn(statements: list[ast.stmt], loop: str = "") -> list[ast.stmt]:
        """If a `loop` follows, it learns whether any thread has that one's mask."""
        each: Any = ast.parse(f"for own_turn in range({threads}): thread = own_turn").body[0]
        each.body += statements
        turns.append(each)
        if not loop:
            return [each]
        each.body += ast.parse(f"any_{loop} = any_{loop} | {loop}").body
        return [*ast.parse(f"any_{loop} = task < 0").body, each]

    def split(body: list[Any], loop: str = "") -> list[ast.stmt]:
        result: list[ast.stmt] = []
        pending: list[ast.stmt] = []
        for each in body:
            if not _has_barrier(each):
                pending.append(each)
                continue
            mask = ast.unparse(each.test) if isinstance(each, ast.While) else ""
            result += [*turn(pending, mask), each]
            pending = []
            if mask:
                each.test, each.body = ast.Name(f"any_{mask}", ast.Load()), split(each.body, mask)
        return result + turn(pending, loop) if pending or loop else result

    body = _in_step(task.body[1:], {parameters[place]: memory for place, memory in shared})
    own = _names(body, ast.Store)
    slots: dict[str, int] = {}
    # A thread that is not there gives each variable its type.
    task.body = [*ast.parse(f"thread = task * 0 + {threads}").body, *_without_loops(body)]
    task.body += split(body)
    uses = [
        (_names(each.body, ast.Load) & own, _names(each.body, ast.Store) & own) for each in turns
    ]

    def moves(names: set[str], statement: str) -> list[ast.stmt]:
        lines = []
        for name in sorted(names):
            row = f"{slots.setdefault(name, len(slots))} * tl.num_programs(0) + tl.program_id(0)"
            lines.append(statement.format(name, f"spill_area + ({row}) * LANES + thread"))
        return ast.parse("\n".join(lines)).body

    for index, (reads, writes) in enumerate(uses):
        others = uses[:index] + uses[index + 1 :]
        given = reads & set().union(*(written for _, written in others))
        kept = writes & given.union(*(read for read, _ in others))
        turns[index].body[1:1] = moves(given, "{0} = spill_load({1}, {0})")
        turns[index].body += moves(kept, "spill_store({1}, {0})")
    return ast.unparse(tree), len(slots)
