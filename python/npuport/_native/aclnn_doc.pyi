"""The headers of src/aclnn_doc say what each of these is."""

from enum import Enum

from npuport.errors import UsageError

class InputError(UsageError): ...

class Place:
    file: str
    line: int
    def __init__(self, file: str, line: int, /) -> None: ...

class Limits:
    dtypes: list[str]
    ranks: list[int]
    last_axis_max: int
    last_axis_step: int
    choices: list[str]
    unread: list[str]

class Port:
    is_input: bool
    name: str
    kind: str
    optional: bool
    dtypes: list[str]
    default_value: str | None

class Definition:
    name: str
    ports: list[Port]
    chips: list[str]

class Verb(Enum):
    unread = 0
    excludes = 1
    only = 2
    supports = 3
    adds = 4

class DtypeStatement:
    verb: Verb
    names: list[str]
    dtypes: list[str]
    text: str

class Note:
    chips: list[str] | None
    tagged: bool
    statements: list[DtypeStatement]

class Row:
    name: str
    direction: str
    description: str
    usage: str
    dtypes: str
    format: str
    ranks: str
    direction_heading: str
    regular: bool

class Parameter:
    c_name: str
    c_type: str
    row: Row
    limits: Limits

class Prototype:
    name: str
    parameters: list[Parameter]
    regular: bool
    notes: list[Note]
    errors: list[str]

class Doc:
    prototypes: list[Prototype]
    chips: list[str]
    excluded_chips: list[str]
    tagged: bool
    summary: str
    constraints: str
    notes: list[Note]

def dtypes_in(text: str, /) -> list[str]: ...
def read_doc(file: str, text: str, html: object, /) -> Doc: ...
def read_definition(file: str, text: str, cpp: object, /) -> Definition: ...
