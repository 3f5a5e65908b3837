import dataclasses
from pathlib import Path

import pytest
from selenium.webdriver.common.by import By
from selenium.webdriver.support.select import Select

from npuport.chips import find_chip
from npuport.report import html
from npuport.review import job
from npuport.review.result import Request
from npuport.verify import Cause, Difference, Divergence, Failure, Stage, Verification

HOSTILE = """"'><img src=x onerror=alert(1)>{{7*7}}&amp;"""
LINE = f"x = y.cuda('''</pre></script><script>alert(2)</script>{HOSTILE}''')  # \u202e"


def find(browser, selector):
    return browser.find_elements(By.CSS_SELECTOR, selector)


def texts(browser, selector):
    return [element.get_property("textContent").strip() for element in find(browser, selector)]


def shown(browser):
    return texts(browser, "article:not([hidden]) .place")


@pytest.fixture
def opened(browser, project, make_project, cli):
    make_project({f"{HOSTILE}.py": f"import torch\n{LINE}\n", "engine.py": "import tensorrt\n"})
    cli("review", project, "--html", "page.html")
    browser.get(Path("page.html").resolve().as_uri())
    return browser


def test_the_projects_text_stays_text(opened):
    assert f"{HOSTILE}.py:2" in shown(opened)
    assert LINE.replace("\u202e", r"\u202e") in texts(opened, "pre")
    assert (find(opened, "img"), len(find(opened, "script"))) == ([], 1)
    assert opened.execute_script("return performance.getEntriesByType('resource')") == []


def test_a_change_is_shown_side_by_side(opened):
    find(opened, "input")[0].send_keys("train.py:3")
    old, new = find(opened, "article:not([hidden]) pre")
    assert (old.rect["y"], old.rect["x"] < new.rect["x"]) == (new.rect["y"], True)
    assert texts(opened, "article:not([hidden]) del") == ["cuda"]


def test_the_filters_and_the_chart_narrow_the_list(opened):
    assert texts(opened, "#status") == ["Partly ported"]
    assert len(shown(opened)) == sum(map(int, texts(opened, ".bar"))) == 4
    state = Select(find(opened, "[name=state]")[0])
    state.select_by_value("open")
    assert (shown(opened), texts(opened, "output")) == (["engine.py:1"], ["1 / 4"])
    state.select_by_value("")
    for bar, count in zip(find(opened, "#chart button"), texts(opened, ".bar"), strict=True):
        bar.click()
        assert len(shown(opened)) == int(count)


@pytest.mark.parametrize("lang", ["en", "zh"])
def test_the_map_marks_the_module_and_the_step_that_diverged(browser, project, lang):
    differences = [
        Difference("train.py", step, "output", f"block{n}", n * 1e-8, 1e-4, float32_pass=False)
        for step in range(3)
        for n in range(50)
    ]
    wrong = Difference("train.py", 2, "gradient", HOSTILE, 0.5, 1e-4, float32_pass=False)
    run = Verification(
        "cpu",
        "emulator",
        max_diff=0.5,
        differences=(*differences, wrong),
        failures=(Failure(Cause.DIVERGED, Stage.PORT, output=HOSTILE),),
        divergence=Divergence(wrong, "value", "1", "2", "train.py", 3),
    )
    outcome = job.review(project, Request(str(project), find_chip("a2"), lang))
    Path("page.html").write_bytes(html.render(dataclasses.replace(outcome, verification=run)))
    browser.get(Path("page.html").resolve().as_uri())

    assert texts(browser, "th[scope=row]") == [*(f"block{n}" for n in range(11, 50)), HOSTILE]
    assert texts(browser, "tr:has(.over) td") == ["", "", "✕"]
    [cell], [frame] = find(browser, ".over"), find(browser, ".scroll")
    assert 0 < cell.rect["y"] - frame.rect["y"] < frame.rect["height"] - cell.rect["height"]
    assert (
        texts(browser, ".error-summary") == texts(browser, "details:not([open]) pre") == [HOSTILE]
    )
    assert find(browser, "#status.failed")
    assert not find(browser, "img")
