"""Makes the function that stands in for a wrapped one."""

import functools
from collections.abc import AsyncGenerator, Callable, Generator
from typing import Any

# inspect's CO_GENERATOR, CO_COROUTINE and CO_ASYNC_GENERATOR, without its time to import.
_GENERATOR, _COROUTINE, _ASYNC_GENERATOR = 0x20, 0x80, 0x200


def wrap(
    function: Callable[..., Any], wrapper: Callable[..., Any], *, like: Callable[..., Any]
) -> Callable[..., Any]:
    """Its calls are `wrapper(function, ...)`. To `inspect` it is a function of `like`'s kind."""

    def plain(*args: Any, **kwargs: Any) -> Any:
        return wrapper(function, *args, **kwargs)

    def generator(*args: Any, **kwargs: Any) -> Generator[Any, Any, Any]:
        return (yield from wrapper(function, *args, **kwargs))

    async def coroutine(*args: Any, **kwargs: Any) -> Any:
        return await wrapper(function, *args, **kwargs)

    async def async_generator(*args: Any, **kwargs: Any) -> AsyncGenerator[Any, Any]:
        inner = wrapper(function, *args, **kwargs)
        step = inner.asend(None)
        while True:
            try:
                item = await step
            except StopAsyncIteration:
                return
            try:
                sent = yield item
            except GeneratorExit:
                await inner.aclose()
                raise
            except BaseException as error:
                step = inner.athrow(error)
            else:
                step = inner.asend(sent)

    flags = getattr(getattr(like, "__code__", None), "co_flags", 0)
    kinds: dict[int, Callable[..., Any]] = {
        _GENERATOR: generator,
        _COROUTINE: coroutine,
        _ASYNC_GENERATOR: async_generator,
    }
    call = next((call for flag, call in kinds.items() if flags & flag), plain)
    return functools.wraps(function)(call)
