"""How tools/aten follows a function, on C++ that is written here in op-plugin's manner."""

import importlib

import pytest

HELPERS = """
static void both(const at::Tensor& a, const at::Tensor& b) { EXEC_NPU_CMD(aclnnBoth, b, a); }
static void perhaps(const at::Tensor& a) { if (a.dim() > 1) { EXEC_NPU_CMD(aclnnOne, a); } }
"""


@pytest.fixture
def trace(repository, monkeypatch):
    monkeypatch.syspath_prepend(repository)
    source = importlib.import_module("tools.aten.source")
    launches = importlib.import_module("tools.aten.launches")

    def follow(body):
        head = "at::Tensor f(const at::Tensor& self, const c10::optional<at::Tensor>& other)"
        code = source.for_release(f"namespace n {{{HELPERS}{head} {{\n{body}\n}}}}", (2, 13))
        *_, function = found = list(source.functions(code, "file.cpp"))
        return launches.Tracer(found).trace(function)

    return follow


ONE = "EXEC_NPU_CMD(aclnnOne, self);"


@pytest.mark.parametrize(
    ("body", "launches"),
    [
        ("EXEC_NPU_CMD(aclnnOne, g(1, 2), self); return self;", [("aclnnOne", (None, 0))]),
        ("both(self, other);", [("aclnnBoth", (1, 0))]),
        ("auto x = self.to(at::kFloat); both(x, other);", [("aclnnBoth", (1, None))]),
        (f"self = self.to(at::kFloat); {ONE}", [("aclnnOne", (None,))]),
        (
            "auto& x = c10::value_or_else(other, [] { return at::Tensor(); }); both(self, x);",
            [("aclnnBoth", (1, 0))],
        ),
        ("auto x = self; if (y) { x = g(x); } both(x, x);", [("aclnnBoth", (None, None))]),
        (f"if (x) {ONE} else both(self, self);", [("aclnnOne", (0,)), ("aclnnBoth", (0, 0))]),
        (f"if (self.numel() == 0) {{ return self; }} {ONE}", [("aclnnOne", (0,))]),
        (f'// both(self, self);\ncheck("}}"); {ONE}', [("aclnnOne", (0,))]),
        (
            f"#if VERSION_BETWEEN(V2R1, V2R7)\nboth(self, self);\n#else\n{ONE}\n#endif",
            [("aclnnOne", (0,))],
        ),
    ],
)
def test_launches_are_found_with_the_parameters_that_reach_them(trace, body, launches):
    assert trace(body) == (launches, False)


@pytest.mark.parametrize(
    "body",
    [
        f"if (is_integer(self)) {{ return self.clone(); }} {ONE}",
        f"if (is_integer(self)) {{ out.copy_(self); }} else {{ {ONE} }} return out;",
        "perhaps(self); return self;",
    ],
)
def test_a_way_round_the_launch_is_noticed(trace, body):
    assert trace(body) == ([("aclnnOne", (0,))], True)
