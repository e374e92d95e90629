"""`scan` and `load` with their defaults against the plain script, as whole processes, on simulated readings."""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from pyarrow import csv

from monitoring.demo.compressor import compressor
from monitoring.engine.times import DAY, SECOND

START, CADENCE, BLOCK = 18_262 * DAY, 10 * SECOND, 100_000
SENTINEL = [sys.executable, "-m", "sentinel"]
SIZES = {"small": (20_000, 15), "medium": (1_500_000, 15), "large": (15_000_000, 15), "wide": (100_000, 500)}


def write_readings(path: Path, rows: int, signals: int) -> None:
    """More than 15 signals are several compressors side by side."""
    with path.open("wb") as file:
        for first in range(0, rows, BLOCK):
            start, end = START + first * CADENCE, START + min(first + BLOCK, rows) * CADENCE
            frames = [compressor(start, end, seed) for seed in range(-(-signals // 15))]
            columns = [
                (f"{name}_{n}", values) for n, frame in enumerate(frames) for name, values in frame.columns.items()
            ]
            times = (frames[0].times // SECOND).astype("datetime64[s]")
            table = pa.table({"timestamp": times} | {name: np.resize(v, len(times)) for name, v in columns[:signals]})
            csv.write_csv(table, file, csv.WriteOptions(include_header=first == 0, quoting_style="none"))


def write_once(path: Path, write: Callable[..., None], *arguments: object) -> None:
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        with ProcessPoolExecutor(1) as apart:  # a child starts with its parent's peak memory
            apart.submit(write, path.with_suffix(".part"), *arguments).result()
        path.with_suffix(".part").rename(path)


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_megabytes: float
    site_megabytes: float


def run(command: list[str | Path], site: Path) -> Cost:
    environment = os.environ | {"SENTINEL_DATA_DIR": str(site)}
    began = time.perf_counter()
    process = subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    errors = process.stderr.read()
    _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - began
    if status:
        sys.exit(errors.decode())
    stored = sum(file.stat().st_size for file in site.glob("*.sqlite3*"))
    return Cost(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, stored / 2**20)


def side_by_side(commands: list[list[str | Path]], scratch: Path, repeats: int) -> list[Cost]:
    """The median costs of commands that take turns, each time on a site that is set up but empty."""
    if not (scratch / "empty").exists():
        run([*SENTINEL, "migrate", "--skip-checks"], scratch / "empty")

    def on_empty_site(command: list[str | Path]) -> Cost:
        shutil.rmtree(scratch / "site", ignore_errors=True)
        return run(command, shutil.copytree(scratch / "empty", scratch / "site"))

    rounds = [list(map(on_empty_site, commands)) for _ in range(repeats)]
    return [Cost(*costs) for costs in np.median(rounds, axis=0)]


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--inputs", type=Path, metavar="DIR", help="keep the simulated files here for the next run")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=list(SIZES))
    add_options(parser)
    options = parser.parse_args()
    print("| rows × signals | what | seconds | of the script's time | CPU seconds | peak MB |")
    print("|---|---|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        for size in options.sizes:
            rows, signals = SIZES[size]
            readings = (options.inputs or scratch) / f"{size}.csv"
            write_once(readings, write_readings, rows, signals)
            commands = {
                "the plain script": [sys.executable, Path(__file__).with_name("baseline.py"), readings, scratch / "s"],
                "`scan`": [*SENTINEL, "scan", readings, "--out", scratch],
                "`load`": [*SENTINEL, "load", "asset", readings],
            }
            costs = side_by_side(list(commands.values()), scratch, options.repeats)
            for name, (seconds, cpu, peak, _) in zip(commands, costs, strict=True):
                figures = f"{seconds:.2f} | {seconds / costs[0].seconds:.2f} | {cpu:.2f} | {peak:,.0f}"
                print(f"| {rows:,} × {signals} | {name} | {figures} |", flush=True)


if __name__ == "__main__":
    main()
