import csv
import tempfile
from argparse import ArgumentParser
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from monitoring.changes import Change
from monitoring.declarations import Declaration, edited, specs_of, spelt_condition
from monitoring.engine import compiled
from monitoring.engine.cleaning import LeftOut
from monitoring.engine.derivation import Derivation
from monitoring.engine.episodes import DetectedEpisode, EpisodeKind, of_kind
from monitoring.engine.errors import Refusal
from monitoring.engine.evaluation import evaluate
from monitoring.engine.limits import Limit, find_breaches
from monitoring.engine.pipeline import Backtest, backtest
from monitoring.engine.settings import Settings
from monitoring.engine.times import Times, format_duration, iso
from monitoring.engine.windows import WindowState
from monitoring.readers import Report, read_file
from monitoring.spreadsheets import as_text
from sentinel.management import base, tables
from sentinel.management.reading_options import add_reading_options, reading_options

MAX_WINDOWS = 50_000_000
BLOCK = 50_000
EPISODE_COLUMNS = ["rank", "start", "raised_at", "end", "peak_intensity", "top_signals", "severity", "ending", "kind"]
MOST_LEFT_OUT = 5  # stretches that the summary lists


class Command(base.Command):
    help = "Backtest files with no database. Writes scores.csv and episodes.csv, and prints a summary."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("files", nargs="+", type=Path, metavar="FILE")
        parser.add_argument("--out", required=True, type=Path, metavar="DIR")
        add_reading_options(parser)
        base.add_monitor_options(parser)

    def handle(self, *, files: list[Path], out: Path, **options: Any) -> None:
        settings = base.monitor_change(options, reading_options(options)).applied_to(Settings())
        tag_list = base.tag_list(options)
        compiled.warm_up()
        folder = next(folder for folder in (out, *out.resolve().parents) if folder.is_dir())
        with tempfile.TemporaryFile(dir=folder) as scratch, base.progress_bar("Reading") as progress:
            history, notes = tables.FileHistory(scratch), []
            for path in files:
                history.add(read_file(path, reading_options(options), report := Report(), progress), report)
                notes.append("\n  ".join([f"{path.name}:", *report.lines()]))
            with tag_list.located():
                signals = edited({name: Declaration(name) for name in history.names}, tag_list.edits)
            settings = with_signals(settings, signals)
            progress(0, "Training")
            join = partial(tables.joined_on_disk, folder=folder)
            result = backtest(history, settings, progress=lambda share: progress(share, "Scoring"), join=join)
            limits = [limit for each in signals.values() for limit in each.limits]
            breaches = find_breaches(Derivation(settings.training.signals).over(history), limits)
        self.stderr.write("\n".join(notes), str)
        out.mkdir(parents=True, exist_ok=True)
        write_scores(result, out / "scores.csv")
        write_episodes(result, breaches, out / "episodes.csv")
        self.stdout.write(summary(result, len(breaches) if limits else None, settings.training.detector, out))


def with_signals(settings: Settings, signals: dict[str, Declaration]) -> Settings:
    running = settings.training.running and spelt_condition(settings.training.running, signals)
    return Change({"signals": specs_of(signals.values()), "running": running}).applied_to(settings)


def write_scores(result: Backtest, path: Path) -> None:
    """One row for every window after training, those in a gap included."""
    width, curve = result.layout.width, result.curve
    if (curve.horizon - result.layout.train_until) // width > MAX_WINDOWS:
        raise Refusal(f"scores.csv would have over {MAX_WINDOWS:,} rows. Use a longer window, or a shorter history.")
    names = pa.array([state.name.lower() for state in WindowState])

    def block(after: int) -> tuple[Times, list[pa.Array]]:
        ends = np.arange(after + width, min(after + BLOCK * width, curve.horizon) + 1, width)
        windows = result.windows.between(after, ends[-1])
        states = np.full(len(ends), WindowState.NO_DATA, dtype=np.uint8)
        states[(windows.times - ends[0]) // width] = windows["state"]
        numbers = np.full((2, len(ends)), np.nan)
        scored = states == WindowState.SCORED
        numbers[0, scored] = windows["score"][windows["state"] == WindowState.SCORED]
        numbers[1, scored] = curve.since(after).intensity[: scored.sum()]
        return ends, [names.take(states), *map(tables.numbers, numbers)]

    with path.open("wb") as file:
        file.write(b"window_end,state,score,intensity\n")
        tables.write_tables(file, map(block, range(result.layout.train_until, curve.horizon, BLOCK * width)))


def write_episodes(result: Backtest, breaches: list[tuple[Limit, DetectedEpisode]], path: Path) -> None:
    rows = [(episode, result.top_signals(episode), result.ending(episode)) for episode in result.episodes]
    rows += [(episode, [limit.spec.name], episode.ending) for limit, episode in breaches]
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(EPISODE_COLUMNS)
        for rank, (episode, names, ending) in enumerate(sorted(rows, key=lambda row: -row[0].severity), 1):
            signals = as_text("|".join(names))
            writer.writerow(
                [rank, *map(iso, episode[:3]), episode.peak, signals, episode.severity, ending, episode.kind]
            )


def left_out_lines(stretches: list[LeftOut]) -> list[str]:
    if not stretches:
        return []
    longest = sorted(stretches, key=lambda stretch: stretch.start - stretch.end)[:MOST_LEFT_OUT]
    lines = [f"  {iso(each.start)} to {iso(each.end)}: {each.description}" for each in stretches if each in longest]
    more = [f"  and {len(stretches) - len(longest):,} more, none longer"] if len(stretches) > len(longest) else []
    return ["Left out of training:", *lines, *more]


def summary(result: Backtest, breaches: int | None, detector: str, out: Path) -> str:
    layout, workload = result.layout, evaluate(result.curve, result.episodes, [])
    total = (result.curve.horizon - layout.train_until) // layout.width
    lost = (~result.windows["coverage"]).sum(axis=0)
    costs = [f"{spec.name} {count:,}" for spec, count in zip(layout.modelled, lost, strict=True) if count]
    unused = [f"{spec.name} ({spec.kind})" for spec in layout.signals if spec not in layout.modelled]
    trends = of_kind(result.episodes, EpisodeKind.TREND)
    lines = [
        f"Trained {detector} on {len(layout.modelled)} signals until {iso(layout.train_until)}, "
        f"in {format_duration(layout.width)} windows.",
        unused and f"Not scored: {', '.join(unused)}.",
        result.model.standby and "The machine was on standby in training, so standby is not an anomaly.",
        *left_out_lines(result.model.left_out),
        f"Scored {len(result.curve.ends):,} of {total:,} later windows ({len(result.curve.ends) / total:.1%}).",
        costs and f"Windows with readings in which a signal was missing: {', '.join(costs)}.",
        f"Episodes at a threshold of {result.rules.threshold:.3g}: {workload.episodes:,} "
        f"({workload.episodes_per_day:.2f} a day, {workload.time_in_alert:.1%} of the time in alert).",
        trends and f"Trends among them: {len(trends):,}.",
        breaches is not None and f"Limit episodes besides, in all of the readings: {breaches:,}.",
        f"Wrote {out / 'scores.csv'} and {out / 'episodes.csv'}.",
    ]
    return "\n".join(str(line) for line in lines if line)
