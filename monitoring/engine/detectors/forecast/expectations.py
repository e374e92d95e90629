"""What an analyst reads of a window: each feature's part in the score, and the range that was expected of it."""

import numpy as np

from monitoring.engine.compiled import compiled
from monitoring.engine.constants import Residual
from monitoring.engine.times import Floats

FORECAST, RELATION, LEVEL, ROUGHNESS = map(int, Residual)
BROKEN = 4.0  # standard errors, beyond which a relation no longer holds


@compiled
def describe(
    values: Floats, departures: Floats, room: Floats, relation_error: Floats, parts: Floats, usual: Floats
) -> tuple[Floats, Floats, Floats]:
    """Deviations, expected values and tolerances. `room` is each departure's tolerance.

    A faulty signal spoils its neighbours' relations and forecasts. Its own relation is the most broken, in standard
    errors, so the others' count for little, and their ranges come from their own levels.
    """
    deviations, expected, tolerance = np.empty(values.shape), np.empty(values.shape), np.empty(values.shape)
    squares = np.empty(values.shape[1])
    for t in range(values.shape[0]):
        worst = 0.0
        for j in range(values.shape[1]):
            square = (departures[RELATION, t, j] / relation_error[j]) ** 2
            squares[j] = 0.0 if np.isnan(square) else square
            worst = max(worst, squares[j])
        for j in range(values.shape[1]):
            # Twice the log-likelihood that is lost by blaming this feature instead of the likeliest.
            shortfall = worst - squares[j] if worst > BROKEN**2 else 0.0
            shared = parts[FORECAST, t, j] + parts[RELATION, t, j] + parts[ROUGHNESS, t, j]
            deviations[t, j] = np.sqrt(parts[LEVEL, t, j] + shared / (1 + shortfall))
            shown = LEVEL if shortfall > 0 else RELATION
            if not abs(departures[shown, t, j]) > room[shown, t, j]:
                if abs(departures[LEVEL, t, j]) > room[LEVEL, t, j]:
                    shown = LEVEL
                elif shortfall == 0 and abs(departures[FORECAST, t, j]) > room[FORECAST, t, j]:
                    shown = FORECAST
            missing = np.isnan(values[t, j])
            expected[t, j] = usual[t, j] if missing else values[t, j] - departures[shown, t, j]
            tolerance[t, j] = room[LEVEL if missing else shown, t, j]
    return deviations, expected, tolerance
