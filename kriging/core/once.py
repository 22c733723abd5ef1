"""A cached property for costly set-up that several threads may ask for at the same time."""

import os
import threading
from collections.abc import Callable
from typing import Any, Generic, TypeVar

Value = TypeVar("Value")


def lock_of(instance: object) -> "threading.RLock":
    """The instance's own lock. A forked child gets a new one, as the old may be held for ever."""
    return vars(instance).setdefault(f"_lock_{os.getpid()}", threading.RLock())


class once(Generic[Value]):
    """Like `functools.cached_property`, but the other threads wait for the first one's result."""

    def __init__(self, compute: Callable[[Any], Value]) -> None:
        self.compute = compute
        self.__doc__ = compute.__doc__

    def __get__(self, instance: object, owner: type | None = None) -> Value:
        if instance is None:
            return self  # type: ignore[return-value]
        with lock_of(instance):
            if self.compute.__name__ not in vars(instance):
                vars(instance)[self.compute.__name__] = self.compute(instance)
            return vars(instance)[self.compute.__name__]
