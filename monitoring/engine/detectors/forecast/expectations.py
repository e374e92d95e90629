"""What an analyst reads of a window: each feature's part in the score, and the range that was expected of it."""

import numpy as np

from monitoring.engine.compiled import compiled
from monitoring.engine.constants import Residual
from monitoring.engine.times import Floats

FORECAST, RELATION, LEVEL, ROUGHNESS = map(int, Residual)
BROKEN = 4.0  # standard errors, beyond which a relation no longer holds
SEEN_SHARE = 2 / 3  # of the range of a level, which training reached


@compiled
def describe(
    values: Floats, departures: Floats, room: Floats, relation_error: Floats, parts: Floats, usual: Floats
) -> tuple[Floats, Floats, Floats]:
    """Deviations, expected values and tolerances. `room` is each departure's tolerance.

    A faulty signal spoils its neighbours' relations and forecasts. Its own relation is the most broken, in standard
    errors, so the others' count for little, and their ranges come from their own levels. But one that stands at a usual
    level is not the culprit if another is far out, and they imply a level for it that training never saw.
    """
    deviations, expected, tolerance = np.empty(values.shape), np.empty(values.shape), np.empty(values.shape)
    squares = np.empty(values.shape[1])
    for t in range(values.shape[0]):
        worst, levels_out = 0.0, 0
        for j in range(values.shape[1]):
            levels_out += abs(departures[LEVEL, t, j]) > room[LEVEL, t, j] and relation_error[j] < np.inf
        for j in range(values.shape[1]):
            square = (departures[RELATION, t, j] / relation_error[j]) ** 2
            by_level, seen = departures[LEVEL, t, j], SEEN_SHARE * room[LEVEL, t, j]
            misled = levels_out > 0 and abs(by_level) <= seen < abs(by_level - departures[RELATION, t, j])
            squares[j] = 0.0 if np.isnan(square) or misled else square
            worst = max(worst, squares[j])
        for j in range(values.shape[1]):
            # Twice the log-likelihood that is lost by blaming this feature instead of the likeliest.
            shortfall = worst - squares[j] if worst > BROKEN**2 else 0.0
            shared = parts[FORECAST, t, j] + parts[RELATION, t, j] + parts[ROUGHNESS, t, j]
            deviations[t, j] = np.sqrt(parts[LEVEL, t, j] + shared / (1 + shortfall))
        for j in range(values.shape[1]):
            # The range that is shown is one that the value has left, if there is one.
            likeliest = squares[j] == worst or worst <= BROKEN**2
            by_level, by_relation = departures[LEVEL, t, j], departures[RELATION, t, j]
            by_forecast = departures[FORECAST, t, j]
            of_level, of_relation, of_forecast = room[LEVEL, t, j], room[RELATION, t, j], room[FORECAST, t, j]
            missing, holds = np.isnan(values[t, j]), not abs(by_relation) > of_relation
            level = missing | (not likeliest) | (holds & (abs(by_level) > of_level))
            forecast = holds & (abs(by_forecast) > of_forecast)
            departure = by_level if level else by_forecast if forecast else by_relation
            expected[t, j] = usual[t, j] if missing else values[t, j] - departure
            tolerance[t, j] = of_level if level else of_forecast if forecast else of_relation
    return deviations, expected, tolerance
