import json
from argparse import ArgumentParser
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.table import Column, Table

from monitoring import assets
from monitoring.engine.errors import Refusal
from monitoring.engine.evaluation import EventOutcome
from monitoring.engine.times import iso, parse_duration
from monitoring.readers import read_events
from monitoring.storage import imports
from review.evaluation.preview import Preview
from review.evaluation.report import MonitorReport
from review.wording import duration, number, percent
from sentinel.management.existing import ExistingSiteCommand
from sentinel.management.reading_options import add_reading_options, reading_options


class Command(ExistingSiteCommand):
    help = "Show an asset's workload and the events found, against chance, now and across a sweep of thresholds."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("name", metavar="ASSET")
        parser.add_argument("--events", type=Path, metavar="FILE", help="start,end of known events (the stored ones)")
        parser.add_argument("--lead", default="24h", metavar="LENGTH", help="how early a warning may come (24h)")
        parser.add_argument("--json", dest="as_json", action="store_true", help="print JSON")
        add_reading_options(parser)

    def handle(self, *, name: str, events: Path | None, lead: str, as_json: bool, **options: Any) -> None:
        asset = assets.get(name)
        if not asset.monitor:
            raise Refusal(f"{asset.slug} has no trained monitor yet. Load more readings, or run `sentinel configure`.")
        reading = reading_options(options, imports.file_options(asset).without_layout())
        spans = [span for span, _ in read_events(events, reading)] if events else None
        report = MonitorReport.of(asset.monitor, parse_duration(lead), spans)
        if as_json:
            self.stdout.write(json.dumps(report.as_json(), indent=2))
            return
        self.stdout.write("\n".join(filter(None, summary(report))))
        outcomes = report.preview.result.outcomes
        if outcomes:
            self.table(["event start", "end", "found", "caught after", "preceded by"], map(event_row, outcomes))
        signals = ([row.signal, percent(row.share), f"{row.missing:,}"] for row in report.signals)
        self.table(["signal", "coverage", "windows missed"], signals)
        titles = ["threshold", "episodes", "a day", "in alert", "found", "caught", "preceded", "by chance", "unlinked"]
        self.table(titles, map(sweep_row, report.preview.sweep()))

    def table(self, titles: list[str], rows: Iterable[Sequence[str]]) -> None:
        table = Table(titles[0], *(Column(title, justify="right") for title in titles[1:]), box=None, pad_edge=False)
        for row in rows:
            table.add_row(*row)
        with (console := Console(markup=False, emoji=False, width=200)).capture() as captured:
            console.print(table)
        self.stdout.write(f"\n{captured.get()}")


def summary(report: MonitorReport) -> list[str]:
    preview, result, later = report.preview, report.preview.result, report.afterwards
    monitor, outside = preview.monitor, len(result.outcomes) - result.events
    return [
        f"{monitor.asset.slug}, {monitor}, threshold {monitor.rules.threshold:.3g}, from {iso(preview.period.start)} "
        f"to {iso(preview.period.end)}. Coverage {percent(report.coverage)}.",
        f"Episodes: {result.episodes:,} ({result.episodes_per_day:.2f} a day, worst day {result.worst_day}), "
        f"{result.unlinked_episodes:,} unlinked. Normal time in alert: {percent(result.time_in_alert)}.",
        f"Events: {result.events:,}. Found {result.events_found:,}. Caught {result.events_caught:,}. "
        f"Preceded {result.events_preceded:,}, where chance would precede {preview.chance:.1f}.",
        f"Not counted: {outside:,} more, around which nothing was scored." if outside else "",
        f"Not counted: {preview.muted.total():,} episodes in maintenance or below the cut." if preview.muted else "",
        report.imputation.verdict,
        f"{hindsight.choice} on this same history, up to {iso(hindsight.until)}: that part is no forecast."
        if (hindsight := report.hindsight)
        else "",
        f"Since then: {later.result.episodes_per_day:.2f} episodes a day." if later else "",
    ]


def event_row(outcome: EventOutcome) -> list[str]:
    caught = "not monitored" if not outcome.monitored else "missed" if outcome.delay is None else None
    return [
        *map(iso, outcome.event),
        "yes" if outcome.found else "no",
        caught or duration(outcome.delay),
        duration(outcome.lead),
    ]


def sweep_row(preview: Preview) -> list[str]:
    result = preview.result
    workload = [number(preview.monitor.rules.threshold), f"{result.episodes:,}", f"{result.episodes_per_day:.2f}"]
    events = [*map(str, (result.events_found, result.events_caught, result.events_preceded)), f"{preview.chance:.1f}"]
    return [*workload, percent(result.time_in_alert), *events, f"{result.unlinked_episodes:,}"]
