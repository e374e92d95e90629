"""The plain script that a user would write instead: `python benchmarks/baseline.py READINGS.csv SCORES.csv`."""

import sys

import pandas as pd
from sklearn.ensemble import IsolationForest

readings = pd.read_csv(sys.argv[1], parse_dates=["timestamp"], index_col="timestamp")
digital = [name for name in readings if readings[name].iloc[:100_000].isin([0, 1]).all()]


def windows(table):
    return table.resample("5min", closed="right", label="right")


analogue = windows(readings.drop(columns=digital))
last = analogue.last()
parts = {
    "mean": analogue.mean(),
    "spread": analogue.std(),
    "last": last,
    "slope": last - analogue.first(),
    "on": windows(readings[digital]).mean(),
    "changes": windows(readings[digital].diff().abs()).sum(),
}
features = pd.concat(parts, axis=1).dropna()
first, last = features.index[[0, -1]]
training = features.index <= first + min(pd.Timedelta(days=30), (last - first) / 3)
forest = IsolationForest(random_state=0).fit(features[training].to_numpy())
pd.Series(-forest.score_samples(features[~training].to_numpy()), features.index[~training]).to_csv(sys.argv[2])
