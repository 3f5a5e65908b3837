"""The headers of src/opgen say what each of these is. A `kind` is a type as a schema names it."""

from collections.abc import Mapping, Sequence

from npuport._native.aclnn_doc import Definition, Doc, Limits, Place
from npuport._native.diagnostics import Diagnostic

SPEC_FORMAT: int
LAST_DTYPE_OF_OLDEST_TORCH: int

class Argument:
    c_name: str
    name: str
    c_type: str
    kind: str
    line: int
    read: bool
    written: bool
    optional: bool
    description: str
    limits: Limits
    untested_dtypes: list[str]

class Prototype:
    name: str
    place: Place
    arguments: list[Argument]

class ApiDoc:
    file: str
    prototypes: list[Prototype]
    chips: list[str]
    summary: str

class Document:
    name: str
    line: int
    last_line: int
    text: str
    items: list[Document]
    def __init__(
        self, name: str, line: int, last_line: int, shape: str, text: str, items: list[Document], /
    ) -> None: ...
    def find(self, key: str, /) -> Document | None: ...

class Parameter:
    name: str
    type: str
    kind: str
    optional: bool
    keyword_only: bool
    mutated: bool
    default: str | None
    def cpp_type(self, symbolic: bool = False) -> str: ...

class Schema:
    name: str
    overload: str
    full_name: str
    text: str
    parameters: list[Parameter]
    results: list[Parameter]
    cpp_result: str
    python_parameters: str
    def cpp_name(self, symbolic: bool = False) -> str: ...

class Field:
    name: str
    text: str
    place: Place

class Spec:
    file: str
    api_doc: Field
    definition: Field
    name: Field
    schema: Field
    summary: str
    since: str
    exposed: bool
    graph: bool
    internal_format: bool
    below_950: str
    backward: list[Field]
    raises_on_950: list[Field]
    dtypes: list[Field]
    samples: list[Field]
    reference: Field

class Value:
    kind: str
    cpp: str
    python: str
    variable: str

class Step:
    name: str
    value: Value

class Check:
    limit: str
    parameter: str
    condition: Value
    message: str
    source: Place
    broken_by: Field

class Passed:
    argument: Argument
    value: Value
    is_output: bool

class Function:
    schema: Schema
    limits: list[Check]
    lets: list[Step]
    checks: list[Check]
    tensors: list[Step]
    call: list[Passed]
    returns: list[Value]

class Question:
    key: str
    name: str
    text: str

class Plan:
    prototype: Prototype
    functions: list[Function]
    public_wrapper: Schema | None
    questions: list[Question]

class AclnnCall:
    aclnn: str

class CppFunction:
    name: str
    space: str
    place: Place
    last_line: int
    body_line: int
    calls: list[AclnnCall]

class MetaFunction:
    name: str
    place: Place
    last_line: int
    decorator_line: int
    shared: bool

def bare_name(name: str, /) -> str: ...
def interpret(doc: Doc, /) -> ApiDoc: ...
def read_schema(text: str, place: Place, /) -> Schema: ...
def read_spec(file: str, document: Document, /) -> Spec: ...
def conflicts(api_doc: ApiDoc, prototype: Prototype, definition: Definition, /) -> list[str]: ...
def draft_schema(prototype: Prototype, definition: Definition | None, name: str) -> Schema: ...
def chosen_prototype(spec: Spec, api_doc: ApiDoc, /) -> Prototype: ...
def make_plan(spec: Spec, schema: Schema, prototype: Prototype, python: object, /) -> Plan: ...
def kernel_file(plan: Plan, below_950: str, raising: Sequence[Schema], /) -> str: ...
def only_950_guard(name: str, /) -> str: ...
def cpp_functions(file: str, text: str, cpp: object, /) -> list[CppFunction]: ...
def meta_functions(file: str, text: str, python: object, /) -> list[MetaFunction]: ...
def check_signature(
    schema: Schema, symbolic: bool, candidates: Sequence[CppFunction], /
) -> list[Diagnostic]: ...
def check_meta(schema: Schema, meta: MetaFunction, /) -> list[Diagnostic]: ...
def check_derivative(
    schema: Schema, entry: Document, file: str, registered: Mapping[str, Schema], /
) -> list[Diagnostic]: ...
def check_call(call: AclnnCall, prototype: Prototype, /) -> list[Diagnostic]: ...
def generated_call(schema: Schema, block: Document, file: str, /) -> AclnnCall: ...
