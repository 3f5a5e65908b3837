from tools import unsupported_apis

PAGE = """
### [torch.frob](https://pytorch.org/docs/2.13/generated/torch.frob.html)

| <term>Atlas A2 训练系列产品</term> | ✘ |
| <term>Atlas A3 训练系列产品</term> | ✔ |
| <term>Atlas Z9 系列产品</term> | ✘ |
"""


def test_a_new_row_of_the_chip_table_gets_its_unsupported_apis(monkeypatch):
    assert list(unsupported_apis.rejected_on(PAGE)) == [("torch.frob", ["a2"])]
    chips = [*unsupported_apis.knowledge.rows("chips"), {"name": "z9", "short_product": "Atlas Z9"}]
    monkeypatch.setattr(unsupported_apis.knowledge, "rows", {"chips": chips}.get)
    assert list(unsupported_apis.rejected_on(PAGE)) == [("torch.frob", ["a2", "z9"])]
