"""Compiling the few loops that run once a window."""

from collections.abc import Callable
from functools import cache, wraps
from importlib import import_module
from threading import Thread
from typing import Any, TypeVar, cast

from monitoring.engine.imports import hidden

Function = TypeVar("Function", bound=Callable[..., Any])

# These let loops be vectorised, and keep NaN visible.
OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "fastmath": {"contract", "reassoc", "nsz"}}


def compiled(function: Function) -> Function:
    """Numba freezes globals into its cache, so a compiled function takes every tunable constant as an argument."""

    @cache
    def machine_code() -> Callable[..., Any]:
        with hidden("scipy", "scipy.linalg", "yaml"):  # a quarter of a second, for what these loops do not use
            from numba import njit  # slow to import, and not every process needs it

            import_module("numba.np.arraymath")
        try:
            return njit(cache=True, **OPTIONS)(function)
        except RuntimeError:  # no folder for the cache is writable, so each process compiles for itself
            return njit(**OPTIONS)(function)

    return cast(Function, wraps(function)(lambda *arguments: machine_code()(*arguments)))


@compiled
def nothing() -> None:
    pass


def warm_up() -> None:
    """The first compiled call of a process takes a third of a second, which can pass while a file is read."""
    Thread(target=nothing).start()
