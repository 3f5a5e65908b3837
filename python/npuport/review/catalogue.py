"""Every rule that a review can name: the scan's, a run's, and those about the port's files."""

from collections.abc import Sequence
from dataclasses import dataclass

from npuport.report.translations import messages
from npuport.scan import Lang, rules

# What stands in a step for the names that only a finding has.
_PLACEHOLDERS = {"file": "FILE", "ported_file": "FILE.npu"}
_REJECTIONS = ("refused-dtype", "refused-operator", "refused-rank", "refused-shape")


@dataclass(frozen=True)
class Explanation:
    name: str
    title: str
    problem: str
    steps: Sequence[str]
    before: str = ""
    after: str = ""


def explanations(lang: Lang = "en") -> dict[str, Explanation]:
    """By name, in the order of the alphabet."""
    found = [
        Explanation(rule.name, rule.title, rule.problem, rule.steps, rule.before, rule.after)
        for rule in rules(lang).values()
    ]
    for key, labels in messages(lang)["rules"].items():
        steps = [step.format(**_PLACEHOLDERS) for step in labels["steps"]]
        names = {"refused": _REJECTIONS, "observed": ()}.get(key, (key,))
        found += [Explanation(name, labels["title"], labels["problem"], steps) for name in names]
    return {rule.name: rule for rule in sorted(found, key=lambda rule: rule.name)}
