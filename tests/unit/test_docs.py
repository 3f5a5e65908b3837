"""The manual's commands parse, its links lead somewhere, and its generated pages are current."""

import argparse
import re
import shlex
from pathlib import Path

import pytest
from tools.reference import pages

from npuport import cli

ROOT = Path(__file__).parents[2]
SKILLS = sorted(ROOT.glob("python/npuport/skills/**/*.md"))
PAGES = [*ROOT.glob("[CR]*.md"), *sorted(ROOT.glob("docs/**/*.md")), *SKILLS]


def test_each_command_parses():
    text = "\n".join(page.read_text() for page in PAGES)
    shown = "\n".join(re.findall(r"^```sh\n(.*?)^```", text, re.M | re.S))
    commands = re.findall(r'(?:^|&& )npuport ((?:"[^"\n]*"|[^&>\n])+)', shown, re.M)
    assert len(commands) > 15
    for words in (shlex.split(command, comments=True) for command in commands):
        assert cli._parser(words[0]).parse_args(words).handler


def options_of(parser):
    for action in parser._actions:
        yield from (option for option in action.option_strings if option.startswith("--"))
        if isinstance(action, argparse._SubParsersAction):
            yield from (option for each in action.choices.values() for option in options_of(each))


def test_each_option_is_in_the_manual():
    text = "\n".join(page.read_text() for page in ROOT.glob("docs/*.md"))
    options = {option for name in cli.COMMANDS for option in options_of(cli._parser(name))}
    assert options - {"--help", "--version"} - set(re.findall(r"--[\w-]+", text)) == set()


def commands_and_options(page):
    """Less the sections of measurements, which stand once, in English."""
    text = re.sub(
        r"^## (Cost|Mutation testing)\n.*?(?=^## |\Z)", "", page.read_text(), flags=re.M | re.S
    )
    shown = "".join(re.findall(r"^```sh\n(.*?)^```", text, re.M | re.S))
    commands = [shlex.split(line, comments=True) for line in shown.splitlines()]
    return commands, set(re.findall(r"(?<![\w-])--[a-z][\w-]*", text))


@pytest.mark.parametrize("page", sorted(ROOT.glob("docs/zh/*.md")), ids=lambda page: page.name)
def test_a_chinese_page_has_the_commands_and_options_of_the_english(page):
    assert commands_and_options(page) == commands_and_options(ROOT / "docs" / page.name)


def test_each_link_leads_somewhere():
    for page in PAGES:
        prose = re.sub(r"```.*?```", "", page.read_text(), flags=re.S)
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
            target = page.parent / path if path else page
            assert target.exists(), f"{page.name}: {path}"
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
                plain = (re.sub(r"[^\w -]", "", heading.lower()) for heading in headings)
                assert anchor in [heading.replace(" ", "-") for heading in plain]


def test_the_generated_pages_are_current():
    stale = [name for name, text in pages().items() if (ROOT / "docs" / name).read_text() != text]
    assert not stale, "run: python -m tools.reference"


def test_skills_install_and_spare_an_edit(tmp_path, capsys):
    (tmp_path / ".trae").mkdir()
    assert cli.main(["skills", "install", str(tmp_path)]) == 0
    installed = sorted((tmp_path / ".trae" / "skills").rglob("*.md"))
    assert [path.read_text() for path in installed] == [path.read_text() for path in SKILLS]
    installed[0].write_text("mine")
    assert cli.main(["skills", "install", str(tmp_path)]) == 2
    assert installed[0].read_text() == "mine"
    assert "--force" in capsys.readouterr().err
