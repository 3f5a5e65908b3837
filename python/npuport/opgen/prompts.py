"""Asks for a spec at a prompt."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import yaml

from npuport._native import opgen as native
from npuport.errors import UsageError
from npuport.language import tr
from npuport.opgen import matrix, reading
from npuport.opgen.checkout import Checkout
from npuport.opgen.plugin_kernel import PluginKernel, resolve
from npuport.opgen.rendering import reference_body, written

Answers = dict[str, Any]

_FILE = "spec.yaml"


class _Prompts:
    def __init__(self, checkout: Checkout | None, answers: Answers) -> None:
        self.checkout = checkout
        self.answers = answers

    def text(self, answers: Answers) -> str:
        return yaml.safe_dump(answers, sort_keys=False, allow_unicode=True, width=1000)

    def plugin_kernel(self, answers: Answers | None = None) -> PluginKernel:
        return resolve(_FILE, self.text(answers or self.answers), self.checkout)

    def ask(
        self,
        question: str,
        entries: Callable[[str], Answers],
        default: str | None = None,
        test: Callable[[PluginKernel], object] = id,
    ) -> None:
        """Ask until the entries that the answer gives make a spec without a fault."""
        while True:
            try:
                answer = input(f"{question}{f' [{default}]' if default else ''}\n> ").strip()
            except (EOFError, KeyboardInterrupt):
                raise UsageError(
                    tr(
                        "no answer. For --spec, here is the spec so far:\n{text}",
                        text=self.text(self.answers),
                    )
                ) from None
            if not answer and default is None:
                continue
            try:
                answers = self.answers | entries(answer or default or "")
                test(self.plugin_kernel(answers))
            except UsageError as error:
                cause = str(error)
                print(cause.partition(": ")[2] if cause.startswith(_FILE) else cause)
                continue
            self.answers = answers
            return

    def decision(self, question: native.Question, answer: str) -> Answers:
        if question.key == "returns":
            return {"returns": [name.strip() for name in answer.split(",")]}
        return {question.key: self.answers.get(question.key, {}) | {question.name: answer}}


def _yes(answer: str) -> bool:
    if answer.lower() not in ("y", "yes", "n", "no"):
        raise UsageError(tr("answer yes or no"))
    return answer.lower().startswith("y")


def _derivative(answer: str) -> Answers:
    inputs, _, formula = answer.partition(":")
    return {} if answer == "none" else {"backward": {inputs.strip(): formula.strip()}}


def prompt_for_spec(
    checkout: Checkout | None, api_doc: Path, definition: Path | None, name: str | None
) -> PluginKernel:
    """An op-plugin kernel from the user's answers. No output's shape has a default."""
    answers: Answers = {"format": native.SPEC_FORMAT, "page": str(api_doc.resolve())}
    prototypes = [prototype.name for prototype in reading.read_api_doc(api_doc).prototypes]
    if definition:
        reading.read_definition(definition)
        answers["def"] = str(definition.resolve())
    prompts = _Prompts(checkout, answers | ({"name": name} if name else {}))
    if len(prototypes) > 1:
        prompts.ask(
            tr("Which of {prototypes}?", prototypes=", ".join(prototypes)),
            lambda answer: {"aclnn": answer},
        )
    for conflict in prompts.plugin_kernel().conflicts:
        print(tr("conflict  {conflict}", conflict=conflict))
    prompts.ask(
        tr("The schema?"),
        lambda answer: {"schema": answer},
        prompts.plugin_kernel().function.schema.text,
    )
    prompts.answers.pop("name", None)

    while questions := prompts.plugin_kernel().plan.questions:
        hint = tr(" Write empty(SHAPE, DTYPE) or empty_like(TENSOR).") * (
            questions[0].key == "outputs"
        )
        prompts.ask(questions[0].text + hint, functools.partial(prompts.decision, questions[0]))
    prompts.ask(tr("Its backward, as in 'x: npu_foo_backward(grad, x)'?"), _derivative, "none")
    prompts.ask(tr("Is it for graph mode too?"), lambda answer: {"graph": _yes(answer)}, "yes")
    if any(parameter.mutated for parameter in prompts.plugin_kernel().function.schema.parameters):
        question = tr("Add a functional variant, which changes no input?")
        prompts.ask(question, lambda answer: {"functional": _yes(answer)}, "no")
    question = tr("Legal arguments for its tests, as in 'tensor(..., 64), dim=-1'?")
    prompts.ask(question, lambda answer: {"samples": [answer]}, test=matrix.draft)
    names = ", ".join(passed.argument.name for passed in written(prompts.plugin_kernel().calls[0]))
    prompts.ask(
        tr("A torch expression for {names}, to test against?", names=names),
        lambda answer: {} if answer == "none" else {"reference": answer},
        "none",
        lambda plugin_kernel: (
            plugin_kernel.has_reference and reference_body(plugin_kernel.calls[0])
        ),
    )
    return prompts.plugin_kernel()
