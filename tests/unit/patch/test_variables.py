import subprocess
import sys
from collections import OrderedDict
from types import SimpleNamespace

import pytest

from npuport.patch import (
    D,
    DictMode,
    L,
    ListMode,
    NPUVariablePatcher,
    PatchOperation,
    conditional,
    get_patch_summary,
)

NEW = {"b": 20, "c": 30}


@pytest.mark.parametrize(
    ("start", "edit", "expected"),
    [
        *(
            ({"a": 1, "b": 2}, edit, expected)
            for expected, edits in [
                ({"a": 1, "b": 20, "c": 30}, [lambda t: D(NEW) >> t, D(NEW).merge_into]),
                ({"a": 1, "b": 2, "c": 30}, [lambda t: D(NEW) + t, D(NEW).add_to]),
                ({"a": 1, "b": 20}, [lambda t: D(NEW) | t, D(NEW).update_in]),
                (NEW, [lambda t: D(NEW) << t, lambda t: PatchOperation(NEW, t, DictMode.REPLACE)]),
                ({"b": 2}, [lambda t: D({}).delete_keys_from(t, ["a", "absent"])]),
                ({"b": 2}, [lambda t: PatchOperation({"a": 0}, t, "delete")]),
            ]
            for edit in edits
        ),
        ([1, 2, 1], lambda t: L([1, 3]) >> t, [1, 2, 1, 1, 3]),
        ([1, 2, 1], lambda t: L((3, 4)) + t, [1, 2, 1, 3, 4]),
        ([1, 2, 1], lambda t: L("one") >> t, [1, 2, 1, "one"]),
        ([1, 2, 1], lambda t: L([3, 4]) * t, [3, 4, 1, 2, 1]),
        ([1, 2, 1], lambda t: L([1, 9]) - t, [2]),
        ([1, 2, 1], lambda t: L([3]) << t, [3]),
        ([1, 2, 1], lambda t: L([3, 4]).insert_at(t, 1), [1, 3, 4, 2, 1]),
        ([1, 2, 1], lambda t: L([3, 4]).insert_at(t, -1), [1, 2, 3, 4, 1]),
        ([1, 2, 1], lambda t: L([3]).extend_to(t).prepend_to(t), [3, 1, 2, 1, 3]),
        ([1, 2, 1], lambda t: PatchOperation([3], t, ListMode.PREPEND), [3, 1, 2, 1]),
    ],
)
def test_each_operation_and_its_undo(start, edit, expected):
    target = start.copy()

    class Edit(NPUVariablePatcher):
        edit(target)

    assert target == start
    Edit.apply_patch()
    assert target == expected
    Edit.undo_patch()
    assert (target, list(target)) == (start, list(start))


def test_defect_1_bare_and_named_lines_each_count_once_in_order():
    target = []
    built_outside = L("outside") >> target

    class Edit(NPUVariablePatcher):
        L("bare") >> target
        named = L("named") >> target
        brought_in = built_outside
        for number in range(2):
            L(number) >> target

    assert Edit.apply_patch() == 5
    assert target == ["bare", "named", "outside", 0, 1]


def test_defect_2_the_log_names_the_variables(capsys):
    settings, holder = {}, SimpleNamespace(kinds=[])
    extra = {"on": True}

    class Edit(NPUVariablePatcher):
        inside = ("x",)
        D(extra) >> settings
        L(inside) * holder.kinds
        L([1]) >> holder.kinds
        D(extra, "Switch it on") | settings

    Edit.apply_patch()
    assert capsys.readouterr().out.splitlines() == [
        "Applying Edit...",
        "✓ Merge extra -> settings",
        "✓ Prepend inside -> holder.kinds",
        "✓ Extend [1] -> holder.kinds",
        "✓ Switch it on",
        "✓ Edit completed (4 operations)",
    ]


def test_names_need_no_source_and_the_log_needs_no_unicode():
    code = """from npuport.patch import *
ours, theirs = [1], []
@conditional.only(lambda: True)
class Edit(NPUVariablePatcher):
    L(ours) >> theirs
Edit.apply_patch()"""
    output = subprocess.check_output(
        [sys.executable, "-c", code], env={"PYTHONIOENCODING": "ascii"}
    )
    assert b"? Extend ours -> theirs" in output


def test_defect_3_twice_is_once():
    target = [0]

    class Edit(NPUVariablePatcher):
        L([1]) >> target

    assert (Edit.apply_patch(), Edit.apply_patch(), target) == (1, 0, [0, 1])


def test_a_rejected_entry_leaves_every_container_as_it_was():
    class Registry(OrderedDict):
        def __setitem__(self, key, value):
            if key == "bad":
                raise KeyError(key)
            super().__setitem__(key, value)

    names, registry = ["a"], Registry(a=1)

    class Edit(NPUVariablePatcher):
        L(["b"]) >> names
        D({"a": 2, "good": 3, "bad": 4}) >> registry

    with pytest.raises(KeyError):
        Edit.apply_patch()
    assert (names, registry) == (["a"], {"a": 1})
    assert get_patch_summary()[0]["status"] == "failed"


def test_undo_keeps_what_other_code_did_meanwhile():
    names, settings = ["a", "b"], {"a": 1, "b": 1}

    class Edit(NPUVariablePatcher):
        L(["npu"]) >> names
        L(["a"]) - names
        D({"a": 2, "npu": 2}) >> settings

    Edit.apply_patch()
    names.append("later")
    settings["later"] = 3
    del settings["b"]
    Edit.undo_patch()
    assert (names, settings) == (["a", "b", "later"], {"a": 1, "later": 3})


def test_undoing_one_patch_does_not_reread_the_source_of_another():
    source, target = [1], []

    class First(NPUVariablePatcher):
        L([0]) >> target

    class Second(NPUVariablePatcher):
        L(source) >> target

    First.apply_patch()
    Second.apply_patch()
    source.append(2)
    First.undo_patch()
    assert target == [1]


def test_an_operation_can_be_applied_alone():
    target = {"a": 1}
    PatchOperation({"b": 2}, target, DictMode.MERGE).apply()
    assert target == {"a": 1, "b": 2}


def test_an_empty_patch_is_not_called_a_success():
    class Empty(NPUVariablePatcher):
        D({"forgot": "the target"})

    Empty.apply_patch()
    assert get_patch_summary()[0]["reason"] == "it has no operations"


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: D([1]), "D takes a dict, not list"),
        (lambda: D({}) >> [], "edits a dict"),
        (lambda: L([1]) >> (1, 2), "is of type tuple"),
        (lambda: PatchOperation({}, {}, "extend"), "no mode 'extend', only merge"),
        (lambda: L([1]) >> "not a name", "not of the form"),
    ],
)
def test_mistakes_are_named_where_they_are_written(mistake, message):
    with pytest.raises((TypeError, ValueError), match=message):
        mistake()


def test_a_condition_on_one_line_is_rejected():
    with pytest.raises(TypeError, match="decorate the class"):

        class Edit(NPUVariablePatcher):
            line = conditional(bool)(L([1]) >> [])
