"""What drivers, such as the weather and demand, account for.

A forecast cannot foresee a driver's move, and a usual level knows nothing of it. So those two residuals are excused
as far as the drivers' own explain them. An excuse never makes a residual larger.

The linear models allow for drivers as for any feature. But one that strays far from its usual level may have a faulty
sensor, so it can only excuse: the others are then judged with it and without it, and the calmer answer stands.
"""

import numpy as np

from monitoring.engine.constants import RIDGE
from monitoring.engine.scaling import column_means, zero_filled
from monitoring.engine.times import Floats, Mask

UNJUDGED = 1e30  # a driver's scales, so that it adds nothing to any score


def effects(residuals: Floats, drivers: Mask) -> Floats:
    """Driver × feature: the slopes of each feature's residual on the drivers' residuals of the same window."""
    causes = zero_filled(residuals[:, drivers] - column_means(residuals[:, drivers]))
    gram = causes.T @ causes
    penalty = np.diag(RIDGE * gram.diagonal() + 1e-9)
    return np.linalg.solve(gram + penalty, causes.T @ zero_filled(residuals)).astype(float)


def without_strays(values: Floats, drivers: Mask, usual: Floats, room: Floats) -> Floats:
    return np.where(drivers & (np.abs(values - usual) > room), np.nan, values)


def excused(residuals: Floats, drivers: Mask, slopes: Floats) -> Floats:
    unexplained = residuals - zero_filled(residuals[:, drivers]) @ slopes
    return np.where(np.abs(unexplained) < np.abs(residuals), unexplained, residuals)
