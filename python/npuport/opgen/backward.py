"""Finds the operators of a checkout that compute another's gradients."""

import re

from npuport.opgen.checkout import DERIVATIVES, Checkout


def backward_of(checkout: Checkout, name: str) -> list[str]:
    """Those that its formulas call, and theirs in turn.

    An operator with no formula in the checkout has its derivative in torch or in C++. Its backward
    is then known by its name alone.
    """
    operators = checkout.operators()
    derivatives = list(checkout.entries(DERIVATIVES, "backward", "name"))
    found = [name]
    for each in found:
        # A public wrapper has the derivative of the private operator that it calls.
        entries = [entry for entry in derivatives if entry.schema.full_name in (each, f"_{each}")]
        formulas = (line.text for e in entries for line in e.node.items if line.name != "name")
        called = {n.removesuffix("_symint") for n in re.findall(r"(\w+)\s*\(", " ".join(formulas))}
        if not entries:
            called = {
                each.partition(".")[0].removesuffix("_").removesuffix("_forward") + "_backward"
            }
        for callee in sorted(called):
            overloads = [full for full, entry in operators.items() if entry.schema.name == callee]
            # A formula passes no `out` tensor.
            plain = [
                o for o in overloads if not any(p.mutated for p in operators[o].schema.parameters)
            ]
            found += [full for full in plain or overloads if full not in found]
    return found[1:]
