"""Every constant that shapes what the default detector raises.

*Fitted* ones were chosen by searching for the most events found in the fewest reviews, with one setting for all of
GECCO 2018, NAB, BibMon, BATADAL, SKAB, ASD, SMD, two thirds of the 3W assets, and simulated machines.
*Reasoned* ones follow from the comment beside them, and were not searched. docs/reference/figures.md has the results.
"""

from enum import IntEnum
from typing import NamedTuple

from monitoring.engine.times import DAY, HOUR, MINUTE


class Residual(IntEnum):
    """What a feature is compared with."""

    FORECAST = 0  # its forecast from the window before
    RELATION = 1  # what the other features of the same window imply
    LEVEL = 2  # its usual level at this time of the day or week
    ROUGHNESS = 3  # how much its forecast residual usually changes between windows


class Channel(NamedTuple):
    """A residual, averaged over `span` windows."""

    residual: Residual
    span: int
    weight: float


# Fitted: the channels. That of the forecast makes the sudden score, and the rest the sustained score.
CHANNELS = (
    Channel(Residual.FORECAST, 3, 0.85),
    Channel(Residual.RELATION, 2, 0.6),
    Channel(Residual.RELATION, 16, 0.85),
    Channel(Residual.LEVEL, 2, 0.5),
    Channel(Residual.LEVEL, 32, 0.5),
    Channel(Residual.ROUGHNESS, 16, 0.5),
)

# Fitted: scales and calibration.
SUDDEN_PEAK_QUANTILE = 0.5  # a channel's scale is this quantile of its peaks in the blocks of training
SUSTAINED_PEAK_QUANTILE = 0.65
SUDDEN_WANDER = 35.0  # a scale, a jolt's too, widens by this over the feature's number of independent samples
SUSTAINED_WANDER = 15.0
MOST_WANDER = 0.1  # in the sustained score, so that a feature that runs far away is still seen
LEAST_SUSTAINED_SCALE = 0.1  # of the feature's standard deviation
SUDDEN_UNIT_QUANTILE = 0.94  # of the scores in a rough block of training
SUDDEN_MARGIN = 1.3  # the sudden score's unit, in that quantile
LEAST_SUDDEN_UNIT = 0.45
SUSTAINED_MARGIN = 1.1  # the sustained score's unit, in 99th percentiles of a typical block of training
ROUTINE_BLOCKS, ROUTINE_LIKENESS = 7, 0.9  # a peak is routine if so many blocks reach this share of it
ROUTINE_MARGIN = 1.3  # the default threshold stands at least this far above the routine peak
ROUTINE_SCORE = 2.3  # and no single window of it has a higher sudden or jolt score than this
NOISE_SCALES = 4.5  # a scale is at least this many of the residual's recent steps between windows
NOISE_GROWTH = 1.3  # once those have grown by this factor since training
HABIT_MARGIN = 1.2  # a time of day is given more room once its peaks are this far above those of other times
STEP_FLOOR = 0.1  # of its usual step, the noise floor of a feature that mostly stands still
NETWORK_MARGIN = 1.5  # on the forecast's scales, for the features that a network corrects
RIDGE = 3e-3  # the forecast's penalty, in variances
SHRINKAGE = 0.002  # of each variance, added before the covariance is inverted

# Fitted on a simulated chiller: seasons that training did not see.
SWING_SCALES = (3.0, 4.5, 0.0)  # by residual, a scale is at least this many of its recent deviations within a day
SWING_CLIP = 2.0  # scales, beyond which a residual adds no more to that deviation
SEASON_QUANTILE = 0.75  # of the features' moves from training: how far the season has gone

# Fitted: jolts.
JOLT_WINDOWS, JOLT_TIME = 288, 4 * HOUR  # a jolt's scale is the median peak of stretches that are at least this long
LEAST_JOLT_SCALE = 0.45  # of the feature's standard deviation
LEAST_JOLT_UNIT = 1.05
JOLT_MARGIN = 1.5  # the jolt score's unit, in the SUDDEN_UNIT_QUANTILE of its scores in training

# Fitted: what counts as new during an episode.
NOVELTY_MARGIN = 3.0  # a channel is judged against this many times its recent envelope
ENVELOPE_RISE, ENVELOPE_FALL = 0.05, 0.005  # the envelope's rates a window
OFFSET_ROOM = 0.25  # of an offset that the baseline has taken in: the least scale of a further move

# Fitted: trends.
TREND_SPREADS = 4.0  # seasons may move the levels this many times as far as the blocks of training did
LEAST_TREND_SCALE = 0.55  # of the scale at which a lasting offset opens an anomaly
EXTRAPOLATION_ERROR = 0.05  # the share of a move that the other signals explain, by which they may be wrong

# Reasoned: training.
BLOCKS = 30  # training is cut into so many blocks, and statistics are taken across them, so no bad day sets one
FOLDS = 6  # for cross-fitting
LARGEST_GROUP = 96  # features that are related to one another, so that cost grows in step with their number
WILD_QUANTILE, WILD_FACTOR = 0.9, 3.0  # a value is wild at this many times that quantile of the blocks' peaks
MOST_LEFT_OUT = 0.15  # of training; what is commoner than that is how the machine runs
RESOLUTION_FLOOR = 0.4  # of a sensor's step, so that one step stays within three noise floors
CONSTANT_BOUND = 30.0  # noise floors; training says nothing of how grave a larger move of a constant is
GAUSSIAN_PEAK = 3.0  # standard deviations: the least that a scale can be
RANGE_SCALES = 1.5  # the expected range reaches this many scales to each side

# Reasoned: memory.
BASELINE_PERIOD, LEAST_PERIOD_WINDOWS = DAY, 48  # whole days, so that the daily rhythm cancels
BASELINE_PERIODS = 5  # the baseline is their median: a weekend does not move it, and three days do
DRIFT_PERIODS = 3.5  # from the middle of those periods to the end of the next, by which the median lags a drift
LOAD_LAGS = (3, 10, 30)  # windows: time constants by which a feature, such as a temperature, may follow the load
STALE_WINDOWS = 12  # an average that has had no value for so long is forgotten
SLOT = 30 * MINUTE  # rhythms are learnt for each slot of the day or week
SLOT_SLACK = 2  # slots by which a habit may come early or late, as it does when the clocks change
LEAST_CYCLES = 3  # days or weeks, to learn a rhythm from
LEAST_RHYTHM_GAIN = 0.1  # of the error on cycles that the rhythm was not fitted on
PULSE_WINDOWS = 10  # a move that is undone within so many windows is a pulse, and no change of operating mode
RECOVERY_DISTANCE = 2.0  # scales: a jump back from further out than this is a recovery, and no surprise

# Reasoned: standby.
IDLE_SHARE = 0.1  # of its running level, below which a signal is idle
SHORTEST_STANDBY = HOUR  # shorter stops are a machine's duty cycle
SETTLING_FACTOR = 3  # times as long as the signals took to go four fifths of the way to rest

# Reasoned: episodes.
SPLIT_QUIET = HOUR  # what follows sooner on the last new thing belongs to the same fault
TREND_OPENS, TREND_CLOSES = 2.0, 1.0
MOST_TRENDING = 8  # features that a trend is attributed to, in each group
