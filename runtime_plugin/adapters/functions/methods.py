"""A decorated method, whose `best`, `settle` and `reset` know the instance."""

import functools
import inspect
from collections.abc import Callable
from types import MethodType
from typing import Any

from runtime_plugin.adapters.functions.pytorch import is_tracing


def is_in_a_class(function: Callable[..., Any]) -> bool:
    *scopes, _ = getattr(function, "__qualname__", "").split(".")
    return bool(scopes) and scopes[-1] != "<locals>" and not hasattr(function, "__self__")


class Method:
    """Python's own bound method would look `best` up on the function, and drop the instance."""

    def __init__(self, tuned: Callable[..., Any]) -> None:
        functools.update_wrapper(self, tuned.__wrapped__)  # type: ignore[attr-defined]
        vars(self).update(vars(tuned))
        self._tuned = tuned

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        return self._tuned(*args, **kwargs)

    def __get__(self, instance: Any, owner: type | None = None) -> Any:
        if instance is None:
            return self._tuned
        if is_tracing():
            return functools.partial(self._tuned, instance)
        return _Bound(self._tuned, instance)

    def __reduce__(self) -> str:
        return self._tuned.__qualname__


class _Bound(functools.partial[Any]):
    def best(self, /, *args: Any, **kwargs: Any) -> Any:
        return vars(self.func)["best"](*self.args, *args, **kwargs)

    def settle(self, /, *args: Any, **kwargs: Any) -> Any:
        return vars(self.func)["settle"](*self.args, *args, **kwargs)

    def reset(self, /, *args: Any, **kwargs: Any) -> None:
        vars(self.func)["reset"](*self.args if args or kwargs else (), *args, **kwargs)

    @property
    def __signature__(self) -> inspect.Signature:
        return inspect.signature(self._method())

    def __getattr__(self, name: str) -> Any:
        return getattr(self._method(), name)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Bound) and self._method() == other._method()

    def __hash__(self) -> int:
        return hash(self._method())

    def __reduce__(self) -> Any:
        return self._method().__reduce__()

    def _method(self) -> MethodType:
        return MethodType(self.func, *self.args)
