"""Between a layout's features in their own units, and a detector's in standard ones. Arrays are window × feature."""

import numpy as np

from monitoring.engine.compiled import compiled
from monitoring.engine.times import Floats, Times


@compiled
def standardised(values: Floats, centre: Floats, scale: Floats, bound: Floats) -> Floats:
    result = np.empty(values.shape)
    for t in range(values.shape[0]):
        for j in range(values.shape[1]):
            value = (values[t, j] - centre[j]) / scale[j]
            result[t, j] = -bound[j] if value < -bound[j] else bound[j] if value > bound[j] else value
    return result


@compiled
def put_back(answer: Floats, centre: Floats, scale: Floats, source: Times, rows: Times, whole: Floats) -> None:
    """Fill some rows of `whole` in its own units. `source` says from which of the answer's columns each comes."""
    for t in range(len(rows)):
        row = whole[rows[t]]
        for j in range(len(source)):
            column = source[j]
            row[j] = centre[column] + answer[t, column] * scale[column]
