"""Sizes and times as people read them."""

from npuport.language import tr


def duration(seconds: float) -> str:
    for unit, length in (("s", 1.0), ("ms", 1e-3)):
        if seconds >= length * 0.9995:
            return f"{_three_digits(seconds / length)} {unit}"
    return f"{_three_digits(seconds * 1e6)} us"


def size(count: float) -> str:
    for unit, shift in (("GiB", 30), ("MiB", 20), ("KiB", 10)):
        if count >= 1 << shift:
            return f"{count / (1 << shift):.{2 if shift == 30 else 1}f} {unit}"
    return f"{count:.0f} B"


def place(file: str, line: int) -> str:
    return f"{file}:{line}" if file else tr("(no line of the program)")


def _three_digits(number: float) -> str:
    return f"{float(f'{number:.3g}'):g}"
