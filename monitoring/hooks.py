"""How the layers above learn what the worker did, and tell it what they know."""

from collections.abc import Callable
from typing import Any, cast

from django.dispatch import Signal

work_added = Signal()
"""Sent after the commit with `asset_id`, when an asset has fallen behind or has a new job."""

episodes_changed = Signal()
"""Sent inside the worker's transaction with `asset` and `episodes`: those just created, changed or withdrawn."""

caught_up = Signal()
"""Sent after the commit with `asset`, when its live monitor has scored all there is."""

retirement_changed = Signal()
"""Sent after the transaction with `asset`, when it has been retired or brought back."""

criticality_changed = Signal()
"""Sent after the transaction with `asset`, when its criticality has changed."""

signals_changed = Signal()
"""Sent inside the transaction with `asset`, which is locked, when anything declared about its signals has changed."""

labels_wanted = Signal()
"""Sent with `asset` when a training starts. Its one receiver returns the `Labels` that training must respect."""

readings_leaving = Signal()
"""Sent with `asset` and a `removal` before readings are withdrawn or shifted, and outside any transaction.

A receiver does its slow work, and returns a function that is called inside the transaction that makes the change count.
"""

readings_arriving = Signal()
"""Like `readings_leaving`, with the `arrival` of a file, which may bring withdrawn readings back."""


def prepare(hook: Signal, **arguments: Any) -> list[Callable[[], None]]:
    """Send one of the last two, and return what its receivers want called inside the transaction."""
    return [cast(Callable[[], None], commit) for _, commit in hook.send(None, **arguments)]
