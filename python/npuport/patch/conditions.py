"""When a patch applies: the default gate, `conditional` and version ranges."""

import functools
import importlib
import sys
from collections.abc import Callable, Sequence
from typing import TypeVar

from npuport.language import tr
from npuport.patch import imports
from npuport.patch.body import PatchMeta, mark
from npuport.patch.summary import warn

Predicate = Callable[[], object]
_Decorated = TypeVar("_Decorated")

assume_npu = False
"""Opens the default gate, so that `npuport patch check` needs no NPU."""


@functools.cache
def _why_no_npu() -> str | None:
    if not imports.exists("torch_npu"):
        return tr("torch_npu is not installed")
    try:
        available = importlib.import_module("torch_npu").npu.is_available()
    except Exception as error:  # Without CANN, the import fails in more ways than one.
        return tr(
            "torch_npu does not load ({kind}: {error})", kind=type(error).__name__, error=error
        )
    return None if available else tr("torch_npu finds no device")


def is_torch_npu_available() -> bool:
    """Whether torch_npu imports and sees a device. This is the default gate. Cached."""
    return assume_npu or _why_no_npu() is None


class ConditionalPatch:
    """A condition, and the decorator that puts it on a patch class or on one of its members."""

    def __init__(
        self,
        *predicates: Predicate,
        combine: Callable[..., bool] = all,
        wording: str = "{}",
        replaces_outer: bool = False,
    ) -> None:
        if not predicates or not all(map(callable, predicates)):
            raise TypeError(
                tr(
                    "a condition is one or more functions, to be called later; got {predicates!r}",
                    predicates=predicates,
                )
            )
        names = (
            getattr(predicate, "__name__", None) or repr(predicate) for predicate in predicates
        )
        self.__name__ = wording.format((" or " if combine is any else " and ").join(names))
        self._predicates = [_as_predicate(predicate) for predicate in predicates]
        self._combine = combine
        self.replaces_outer = replaces_outer

    def __call__(self, decorated: _Decorated) -> _Decorated:
        if not isinstance(decorated, PatchMeta):
            return mark(decorated, self, "conditional")
        decorated._patch.conditions.insert(0, self)
        return decorated

    def evaluate(self) -> bool:
        return self.why_not() is None

    def why_not(self) -> str | None:
        """Why the condition does not hold, if it does not. A predicate that raises is false."""
        errors = []

        def ask(predicate: Predicate) -> bool | None:
            try:
                return bool(predicate())
            except Exception as error:
                errors.append(
                    tr("the condition {name} raised {error!r}", name=self.__name__, error=error)
                )
                warn(errors[-1])
                return None

        if self._combine(map(ask, self._predicates)):
            return None
        return errors[0] if errors else tr("the condition {name} is false", name=self.__name__)


def _as_predicate(predicate: Predicate) -> Predicate:
    return predicate.evaluate if isinstance(predicate, ConditionalPatch) else predicate


class _Conditional:
    """`@conditional(f, ...)`: patch only if each function returns true, and an NPU is present."""

    def __call__(self, *predicates: Predicate) -> ConditionalPatch:
        return ConditionalPatch(*predicates)

    all = __call__

    def any(self, *predicates: Predicate) -> ConditionalPatch:
        """Patch only if one of the functions returns true."""
        return ConditionalPatch(*predicates, combine=any)

    def not_(self, predicate: Predicate) -> ConditionalPatch:
        """Patch only if the function returns false. Raising does not count as that."""
        return ConditionalPatch(predicate, combine=lambda said: False in said, wording="not {}")

    def only(self, *predicates: Predicate) -> ConditionalPatch:
        """Take the place of the default gate and, on a member, of its class's conditions too."""
        return ConditionalPatch(*predicates, replaces_outer=True)


conditional = _Conditional()


def why_not(conditions: Sequence[ConditionalPatch], outer: Callable[[], str | None]) -> str | None:
    """Why these conditions, with those around them, do not all hold."""
    checks = [condition.why_not for condition in conditions]
    if not any(condition.replaces_outer for condition in conditions):
        checks.insert(0, outer)
    return next(filter(None, (check() for check in checks)), None)


def default_gate() -> str | None:
    return None if is_torch_npu_available() else f"no NPU: {_why_no_npu()}"


def unmet_requirement(requirements: Sequence[str]) -> str | None:
    """The first of these, such as "transformers>=5,<6", that what is installed does not meet."""
    for text in requirements:
        from importlib import metadata

        from packaging.requirements import Requirement

        requirement = Requirement(text)
        if requirement.marker and not requirement.marker.evaluate():
            continue
        try:
            version: str | None = metadata.version(requirement.name)
        except metadata.PackageNotFoundError:  # A checkout on PYTHONPATH has no metadata.
            version = getattr(sys.modules.get(requirement.name), "__version__", None)
        if version is None:
            return tr("needs {text}, which is not installed", text=text)
        if not requirement.specifier.contains(version, prereleases=True):
            return tr("needs {text}, and {version} is installed", text=text, version=version)
    return None
