import pytest
import torch
from torch import nn

from npuport.graph import TransformerExtractor, mark_support


@pytest.fixture
def show(browser, tmp_path):
    """A function that opens a graph's page, and gives a function that finds its elements."""

    def open_page(graph):
        (tmp_path / "graph.html").write_text(graph.format("html"), encoding="utf-8")
        browser.get((tmp_path / "graph.html").as_uri())
        return lambda selector: browser.find_elements("css selector", selector)

    yield open_page
    assert browser.get_log("browser") == []


def test_expanding_searching_and_reaching_the_source(browser, show, llama):
    graph = TransformerExtractor.create(llama(4)).extract_dag()
    mark_support(graph)
    find = show(graph)
    for label in ("model LlamaModel", "layers ModuleList", "0 LlamaDecoderLayer ×4"):
        find(f'button[title="{label}"]')[0].click()
    assert find('button[title="self_attn LlamaAttention"]')
    assert not find('button[title="silu"]')

    find("#search")[0].send_keys("silu mlp aten")
    (result,) = find("#results .link")
    result.click()
    assert find(".selected")[0].text == "silu"
    assert "npu_swiglu" in find("#details")[0].text
    next(link for link in find("#details .link")[::-1] if "modeling_llama" in link.text).click()
    assert "self.act_fn(self.gate_proj(x))" in find("#source mark")[0].text

    find("#expand")[0].click()
    rectangles = browser.execute_script(
        "return [...document.querySelectorAll('.box:not(.open)')]"
        ".map(b => b.getBoundingClientRect())"
    )
    assert len(rectangles) > 60
    assert not [
        (a, b)
        for index, a in enumerate(rectangles)
        for b in rectangles[:index]
        if a["left"] < b["right"] and b["left"] < a["right"]
        if a["top"] < b["bottom"] and b["top"] < a["bottom"]
    ]
    assert browser.execute_script("return performance.getEntriesByType('resource')") == []


def test_names_stay_text(browser, show, trace):
    name = "</script><img src=x onerror=alert(1)>{{7*7}}"
    model = type(name, (nn.Sequential,), {})()
    model.add_module(name, nn.ReLU())
    find = show(trace(model, torch.ones(1)))
    find("#search")[0].send_keys("aten::relu")
    find("#results .link")[0].click()
    assert find("h1")[0].text == name
    assert name in find("#details")[0].text
    assert not find("img")
