"""Splits op-plugin's C++ into functions and statements. It needs only balanced brackets."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

Release = tuple[int, int]

COMMENT_OR_TEXT = re.compile(
    r'//[^\n]*|/\*.*?\*/|"(?:\\.|[^"\\\n])*"|\'(?:\\.|[^\'\\\n])\'', re.DOTALL
)
BETWEEN = re.compile(r"#\s*(?:el)?if\s+(!?)VERSION_BETWEEN\(V(\d)R(\d+), (?:V(\d)R(\d+)|\w+)\)")
# A definition's name and parameters, and the brace that opens its body.
DEFINITION = re.compile(r"\b(\w+)\s*\(((?:[^(){};]|\([^()]*\)|\{\})*)\)\s*\{")


@dataclass(frozen=True)
class Function:
    name: str
    #: Each as it is declared: "const at::Tensor& self".
    parameters: tuple[str, ...]
    body: str
    file: str

    @property
    def parameter_names(self) -> list[str]:
        return [re.findall(r"\w+", text.partition("=")[0])[-1] for text in self.parameters]


@dataclass(frozen=True)
class Branch:
    """An `if`, a loop or a `switch`: either `taken` runs, or `otherwise` does."""

    condition: str
    taken: "Block"
    otherwise: "Block"


Block = list[str | Branch]


def for_release(code: str, release: Release) -> str:
    """The code without comments, texts, directives and what is compiled only for other releases."""
    kept = []
    levels: list[tuple[bool, bool]] = []  # Whether this branch is live, and whether one has been.
    for line in COMMENT_OR_TEXT.sub(" ", code).replace("\\\n", " ").splitlines():
        directive = re.match(r"\s*#\s*(if|el|endif|)", line)
        if directive is None:
            if all(live for live, _ in levels):
                kept.append(line)
        elif directive[1] == "endif":
            levels.pop()
        elif directive[1]:
            done = levels.pop()[1] if directive[1] == "el" else False
            live = not done and holds(line, release)
            levels.append((live, done or live))
    return "\n".join(kept)


def holds(directive: str, release: Release) -> bool:
    if (span := BETWEEN.search(directive)) is None:
        return True
    last = (int(span[4]), int(span[5])) if span[4] else release
    return ((int(span[2]), int(span[3])) <= release <= last) != bool(span[1])


def scan(code: str, start: int = 0) -> Iterator[tuple[int, int]]:
    """The place of each bracket, comma and semicolon, with the depth of brackets after it."""
    depth = 0
    for mark in re.compile(r"[(){}\[\],;]").finditer(code, start):
        depth += (mark[0] in "({[") - (mark[0] in ")}]")
        yield mark.start(), depth


def closing(code: str, opening: int) -> int:
    return next(at for at, depth in scan(code, opening) if depth == 0)


def split_list(text: str) -> list[str]:
    """The arguments of a call, or the parameters of a function."""
    text = re.sub(r"<[\w:\s<]*,[\w:\s,]*>", "<>", text)
    commas = [at for at, depth in scan(text) if depth == 0 and text[at] == ","]
    edges = zip([-1, *commas], [*commas, len(text)], strict=True)
    return [item for start, end in edges if (item := text[start + 1 : end].strip())]


def functions(code: str, file: str) -> Iterator[Function]:
    at = 0
    while found := DEFINITION.search(code, at):
        at = closing(code, found.end() - 1)
        yield Function(found[1], tuple(split_list(found[2])), code[found.end() : at], file)


def block(code: str) -> Block:
    parsed: Block = []
    while code.strip():
        first, code = statement(code)
        parsed += first
    return parsed


def statement(code: str) -> tuple[Block, str]:
    """The first statement, and the code after it."""
    code = code.lstrip()
    if code.startswith("{"):
        end = closing(code, 0)
        return block(code[1:end]), code[end + 1 :]
    if head := re.match(r"(if|for|while|switch)\s*(?:constexpr\s*)?\(", code):
        end = closing(code, head.end() - 1)
        taken, rest = statement(code[end + 1 :])
        otherwise: Block = []
        if head[1] == "if" and (word := re.match(r"\s*else\b", rest)):
            otherwise, rest = statement(rest[word.end() :])
        return [Branch(code[head.end() : end], taken, otherwise)], rest
    end = next((at for at, depth in scan(code) if depth == 0 and code[at] == ";"), len(code))
    return [code[:end]], code[end + 1 :]
