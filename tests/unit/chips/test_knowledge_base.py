import pytest

from npuport.chips import all_chips, find_chip, rows, tables


@pytest.mark.parametrize(
    ("name", "family", "soc"),
    [
        ("a2", "a2", "Ascend910B3"),
        ("A3", "a3", "Ascend910_9382"),
        ("ascend910b4-1", "a2", "Ascend910B4-1"),
        ("Ascend910B", "910a", "Ascend910B"),
        ("ascend950DT_9581", "950", "Ascend950DT_9581"),
    ],
)
def test_a_chip_is_found_by_family_or_soc(name, family, soc):
    chip = find_chip(name)
    assert (chip.name, chip.soc) == (family, soc)


@pytest.mark.parametrize("name", ["", "h100", "Ascend910B9", "Ascend"])
def test_an_unknown_chip_gets_the_choices(name):
    with pytest.raises(ValueError, match="choose a2, a3, 950, 310p, 910a, or a SoC name"):
        find_chip(name)


def test_every_data_file_is_compiled_in(repository):
    data = repository / "data"
    files = [path.relative_to(data).with_suffix("").as_posix() for path in data.rglob("*.tsv")]
    assert sorted(tables()) == sorted(files)


@pytest.mark.parametrize("table", tables())
def test_every_table_loads_and_names_only_real_chips(table):
    facts = rows(table)
    named = {chip for fact in facts for chip in fact.get("chips", "").split()}
    assert facts
    assert named <= {chip.name for chip in all_chips()}


@pytest.mark.parametrize(
    ("table", "columns"),
    [
        ("dtypes", ["name", "aliases"]),
        *(("dtypes", [f"{kind}_code"]) for kind in ("aten", "acl", "torch_npu", "hccl")),
        *(("chips", [column]) for column in ("name", "socs", "def_names", "generation")),
    ],
)
def test_no_two_rows_share_a_name_or_a_code(table, columns):
    words = [word for row in rows(table) for column in columns for word in row[column].split()]
    assert len(words) == len(set(words)) > 0


def test_the_limits_spell_each_dtype_by_its_name():
    cells = (f"{row['dtypes']} {row['instead']}" for row in rows("operators/limits"))
    assert set(" ".join(cells).split()) <= {row["name"] for row in rows("dtypes")}
