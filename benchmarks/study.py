"""The compressor study's table, from your own copy of MetroPT-3, under Sentinel's rules.

Median/MAD and Isolation Forest, at the 95th, 98th and 99th percentile.
docs/reference/figures.md lists how the rules differ.
"""

import argparse
import sys
from collections.abc import Iterator
from pathlib import Path

from monitoring.engine.episodes import find_episodes
from monitoring.engine.errors import Refusal
from monitoring.engine.evaluation import chance_preceded, evaluate
from monitoring.engine.history import History
from monitoring.engine.pipeline import backtest
from monitoring.engine.rules import Rules
from monitoring.engine.settings import Settings, Target, TrainingSettings
from monitoring.engine.thresholds import resolve
from monitoring.engine.times import MINUTE, Span, iso
from monitoring.readers import ReadOptions, Report, parse_time, read_file

# The air leaks that the operator reported, from the data set's description (Davari, Veloso, Ribeiro and Gama).
LEAKS = [
    ("2020-04-18 00:00", "2020-04-18 23:59"),
    ("2020-05-29 23:30", "2020-05-30 06:00"),
    ("2020-06-05 10:00", "2020-06-07 14:30"),
    ("2020-07-15 14:30", "2020-07-15 19:00"),
]
DETECTORS = {"mad": "median/MAD", "iforest": "Isolation Forest"}
PERCENTILES = (95, 98, 99)
COLUMNS = ["detector", "percentile", "preceded", "by chance", "caught", "episodes", "a day", "unlinked", "in alert"]


def row(*cells: object) -> str:
    return f"| {' | '.join(map(str, cells))} |"


def table(path: Path, train_until: str | None = None, span: int = Rules.span) -> Iterator[str]:
    options = ReadOptions()
    history = History.of(*read_file(path, options, Report()))
    events = [Span(parse_time(start, options), parse_time(end, options)) for start, end in LEAKS]
    until = parse_time(train_until, options) if train_until else None
    yield from (row(*COLUMNS), "|---" * len(COLUMNS) + "|")
    for detector, title in DETECTORS.items():
        run = backtest(history, Settings(TrainingSettings(detector, 5 * MINUTE, train_until=until), Rules(span=span)))
        curve, layout = run.curve, run.layout
        for percentile in PERCENTILES:
            target = Target("percentile", percentile)
            episodes = find_episodes(curve, resolve(run.rules, target, run.windows, run.model.calibration, curve.width))
            result = evaluate(curve, episodes, events)
            yield row(
                *(title, percentile, f"{result.events_preceded} of {result.events}"),
                *(f"{chance_preceded(curve, episodes, events):.1f}", f"{result.events_caught} of {result.events}"),
                *(result.episodes, f"{result.episodes_per_day:.2f}", result.unlinked_episodes),
                f"{result.time_in_alert:.1%}",
            )
    windows = (curve.horizon - layout.train_until) // curve.width
    yield (
        f"\nTrained on {len(layout.modelled)} signals until {iso(layout.train_until)}. Scored {len(curve.ends):,} of "
        f"{windows:,} later windows, around {result.events} of the {len(events)} reported leaks."
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path", type=Path, metavar="FILE", help="MetroPT3(AirCompressor).csv")
    parser.add_argument("--train-until", metavar="TIME", help="for an excerpt (the first 30 days)")
    parser.add_argument("--raw", dest="span", action="store_const", const=0, default=Rules.span, help="no smoothing")
    try:
        print("\n".join(table(**vars(parser.parse_args()))))
    except (Refusal, OSError) as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
