"""Keeping a library from importing a large one that it can do without."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def hidden(*modules: str) -> Iterator[None]:
    """To this thread the modules seem not to be installed, unless they have been imported already."""
    thread = threading.get_ident()

    class Finder:
        def find_spec(self, name: str, path: object, target: object = None) -> None:
            if name in modules and threading.get_ident() == thread:
                raise ModuleNotFoundError(name)

    # New lists, since another thread may be going through the present one.
    finder = Finder()
    sys.meta_path = [finder, *sys.meta_path]
    try:
        yield
    finally:
        sys.meta_path = [each for each in sys.meta_path if each is not finder]
