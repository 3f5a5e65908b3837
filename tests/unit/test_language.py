"""Every message has its Chinese, and every command speaks the language that was chosen."""

import ast
import functools
import re
import string
from pathlib import Path

import pytest
from rich.cells import cell_len

import npuport
from npuport.cli import COMMANDS, main
from npuport.language import chinese, language

PACKAGE = Path(npuport.__file__).parent
HAN = re.compile("[\u4e00-\u9fff]")
PROSE = re.compile(r"[A-Za-z]{2} [a-z]{2}")


@functools.cache
def calls():
    """Each call in the package, with its place and the last part of its function's name."""
    return [
        (f"{path}:{node.lineno}", getattr(node.func, "id", getattr(node.func, "attr", "")), node)
        for path in sorted(PACKAGE.rglob("*.py"))
        if not {"runtime", "instrument"} & set(path.relative_to(PACKAGE).parts)
        for node in ast.walk(ast.parse(path.read_bytes()))
        if isinstance(node, ast.Call)
    ]


def marked():
    for place, name, call in calls():
        if name in ("tr", "translatable") and isinstance(call.args[0], ast.Constant):
            yield place, call.args[0].value, call


def messages():
    pages = (path.read_text("utf-8") for path in PACKAGE.glob("*/page/page.html*"))
    in_pages = (
        found[1] for page in pages for found in re.findall(r"""\btr\((["'])(.+?)\1""", page)
    )
    return dict.fromkeys([*(message for _, message, _ in marked()), *in_pages])


def fields(message):
    named = {field[1:] for field in string.Formatter().parse(message) if field[1] is not None}
    return named | set(re.findall(r"%(?:\(\w+\))?[sr]", message))


def test_every_message_has_its_chinese_and_none_is_left_over():
    assert [message for message in messages() if message not in chinese()] == []
    assert sorted(chinese().keys() - messages().keys()) == []


def test_the_chinese_has_the_fields_of_the_english():
    plural = {("s", "", None)}
    assert [en for en, zh in chinese().items() if fields(en) - plural != fields(zh)] == []
    assert [en for en, zh in chinese().items() if PROSE.search(en) and zh.isascii()] == []


def test_each_call_gives_the_fields_of_its_message():
    for place, message, call in marked():
        if call.keywords:
            given = {keyword.arg for keyword in call.keywords}
            assert {field[0] for field in fields(message)} == given, place


def test_no_error_or_help_is_in_english_alone():
    bare = []
    for place, name, call in calls():
        texts = [keyword.value for keyword in call.keywords if keyword.arg == "help"]
        if name in ("UsageError", "PatchError", "tr") or (name == "print" and "/cli/" in place):
            texts += [a for a in call.args if name != "tr" or isinstance(a, ast.JoinedStr)]
        pieces = (piece for text in texts for piece in getattr(text, "values", [text]))
        if any(isinstance(p, ast.Constant) and PROSE.search(p.value) for p in pieces):
            bare.append(place)
    assert bare == []


def test_the_messages_in_cpp_have_the_same_fields_in_both_languages(repository):
    literals = r'((?:"(?:[^"\\]|\\.)*"\s*)+)'
    sources = (path.read_text("utf-8") for path in (repository / "src").rglob("*.cpp"))
    pairs = [
        p for text in sources for p in re.findall(rf"\btr\(\s*{{{literals},\s*{literals}", text)
    ]
    assert len(pairs) > 50
    for en, zh in pairs:
        assert set(re.findall(r"\{\d\}", en)) == set(re.findall(r"\{\d\}", zh)), en
        assert HAN.search(zh), en


@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        ({}, "en"),
        ({"LANG": "zh_CN.UTF-8"}, "zh"),
        ({"LANG": "zh_CN.UTF-8", "LC_ALL": "C"}, "en"),
        ({"LANG": "zh_CN.UTF-8", "NPUPORT_LANG": "en"}, "en"),
        ({"LANG": "en_US.UTF-8", "LANGUAGE": "zh_CN:en", "NPUPORT_LANG": ""}, "zh"),
    ],
)
def test_the_environment_chooses(monkeypatch, variables, expected):
    for name in ("NPUPORT_LANG", "LANGUAGE", "LC_ALL", "LC_MESSAGES", "LANG"):
        monkeypatch.delenv(name, raising=False)
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    assert language() == expected


@pytest.mark.parametrize("command", [*COMMANDS, "op modify"])
def test_help_is_in_chinese_and_fits_the_terminal(command, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    with pytest.raises(SystemExit, match="0"):
        main([*command.split(), "--help", "--lang", "zh"])
    usage, _, rest = capsys.readouterr().out.partition("\n\n")
    assert usage.startswith("用法")
    assert max(map(cell_len, rest.splitlines())) <= 80
    assert not re.search(r"\b(the|default|of)\b", rest)
    assert language() == "en"


@pytest.mark.parametrize(
    "words",
    ["--lang zh apply absent", "apply absent --lang=zh", "op check absent --lang zh"],
)
def test_an_error_is_in_the_language_of_the_option_wherever_that_stands(words, capsys):
    assert main(words.split()) == 2
    assert HAN.search(capsys.readouterr().err)


def test_errors_of_argparse_and_of_cpp_are_in_chinese(capsys, monkeypatch):
    monkeypatch.setenv("NPUPORT_LANG", "zh")
    with pytest.raises(SystemExit, match="2"):
        main(["review", ".", "--chip", "a9"])
    assert "错误：参数 --chip：未知芯片 'a9'" in capsys.readouterr().err


def test_an_option_of_the_command_to_run_is_not_ours(capsys):
    assert main(["estimate", "absent.py", "--lang", "zh"]) == 2
    assert "cannot run 'absent.py'" in capsys.readouterr().err


def test_a_projects_setting_reaches_every_message(tmp_path, capsys):
    (tmp_path / "pyproject.toml").write_text('[tool.npuport]\nlang = "zh"\n')
    (tmp_path / "data.py").write_bytes(b"\0")
    main(["review", str(tmp_path), "--scan-only", "--no-report"])
    assert "data.py: 二进制文件" in capsys.readouterr().out
    assert language() == "en"
