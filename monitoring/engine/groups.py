"""Which features may explain one another. Groups are bounded, so that cost grows in step with the features."""

import numpy as np

from monitoring.engine.constants import LARGEST_GROUP
from monitoring.engine.scaling import column_means, zero_filled
from monitoring.engine.times import Floats, Mask, Times

SAMPLE = 2000  # windows


def related_groups(values: Floats, formulas: Mask) -> list[Times]:
    """The columns of each group. Features that move together are kept together.

    Formulas are kept apart from what was measured: with one beside them, its inputs would explain each other
    perfectly, whatever went wrong.
    """
    largest = int(np.clip(len(values) // 3, 8, LARGEST_GROUP))
    sample, groups = values[:: len(values) // SAMPLE + 1], []
    for columns in (np.flatnonzero(~formulas), np.flatnonzero(formulas)):
        if len(columns) > largest:
            order = columns[clustered_order(sample.take(columns, axis=1))]
            groups += list(map(np.sort, np.array_split(order, -(-len(columns) // largest))))
        elif len(columns):
            groups.append(columns)
    return groups


def clustered_order(values: Floats) -> Times:
    """Prim's order by correlation, which finishes one cluster of columns before it starts another."""
    centred = zero_filled(values - column_means(values))
    unit = (centred / (np.linalg.norm(centred, axis=0) + 1e-300)).astype(np.float32)
    likeness, nearest, order = np.abs(unit.T @ unit), np.zeros(unit.shape[1]), []
    for _ in range(len(nearest)):
        order.append(chosen := nearest.argmax())
        nearest[chosen] = -1
        nearest = np.where(nearest < 0, -1, np.maximum(nearest, likeness[chosen]))
    return np.array(order)
