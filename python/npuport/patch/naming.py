"""Finds what the caller called a value, so that the log can say `npu_config -> CONFIG_DICT`."""

from collections import ChainMap

from npuport.patch.body import caller

_LOADS_A_VARIABLE = (
    "LOAD_NAME",
    "LOAD_GLOBAL",
    "LOAD_FAST",
    "LOAD_DEREF",
    "LOAD_CLASSDEREF",
    "LOAD_FROM_DICT_OR",
)
_UNKNOWN = object()


def name_of(value: object) -> str | None:
    """The last `name` or `dotted.name` in the caller's current expression that yields `value`.

    This reads bytecode, not source, so that it works at the prompt and under `python -c` too.
    """
    import dis
    from inspect import getattr_static

    frame = caller()
    # A class body's variables from the function around it are only in that function's frame.
    around = frame.f_back.f_locals if frame.f_back and frame.f_code.co_freevars else {}
    variables = ChainMap(frame.f_locals, around, frame.f_globals)
    best, text, held = None, "", _UNKNOWN
    for instruction in dis.get_instructions(frame.f_code):
        if instruction.offset > frame.f_lasti:
            break
        name = instruction.argval
        if instruction.opname.startswith(_LOADS_A_VARIABLE):
            text, held = name, variables.get(name, _UNKNOWN)
        elif instruction.opname == "LOAD_ATTR":
            text, held = f"{text}.{name}", getattr_static(held, name, _UNKNOWN)
        elif instruction.opname != "EXTENDED_ARG":
            held = _UNKNOWN
        if held is value:
            best = text
    return best
