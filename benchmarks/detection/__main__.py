"""Prints, as Markdown, how every detector does on every set, then the ablations and the speeds."""

import os

os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")  # before NumPy loads

import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.detection import cases, simulated, speed, testbeds
from benchmarks.detection.cases import Case
from benchmarks.detection.measures import measure
from monitoring.engine.detectors import DETECTORS
from monitoring.engine.errors import Refusal

Variants = dict[str, tuple[str, dict[str, Any]]]

PUBLIC: dict[str, Callable[[Path], Iterable[Case]]] = {
    "gecco-default": lambda root: cases.without_options(cases.gecco(root)),
    "nab-default": lambda root: cases.without_options(cases.nab(root)),
    **{name: partial(cases.fleet, name=name) for name in ("asd", "smd", "3w-faults", "3w-normal", "bibmon")},
    "gecco": cases.gecco,
    "batadal": cases.batadal,
    "skab": cases.skab,
    "nab": cases.nab,
    "leak": cases.leak,
    "3w": cases.wells,
    "labels": cases.gecco_labelled,
    **{kind: partial(simulated.injected, kind=kind) for kind in simulated.FAULTS},
}
SIMULATED = {"synthetic": simulated.synthetic, "fan": simulated.fans}
PARTS = [*PUBLIC, *SIMULATED, "speed"]
NAMES = [*DETECTORS, "var"]
ABLATIONS: Variants = {
    "assm, no gate": ("assm", {"gate": False}),
    "assm, no network": ("assm", {"network": "never"}),
    "assm, adapting": ("assm", {"adapt": True}),
}
LABELLED: Variants = {"assm, class loss on": ("assm", {}), "assm, class loss off": ("assm", {"class_weight": 0})}
COLUMNS = {
    "found": ("events found", ",.0f"),
    "episodes": ("episodes", ",.0f"),
    "found_f1": ("F1 of found", ".2f"),
    "f1": ("F1 of windows", ".2f"),
    "roc_auc": ("ROC-AUC", ".2f"),
    "average_precision": ("average precision", ".2f"),
    "delay": ("delay, windows", ".0f"),
    "caught": ("events caught", ",.0f"),
    "unlinked": ("unlinked episodes", ",.0f"),
    "in_alert": ("normal time in alert", ".1%"),
    "blamed": ("right signal on top", ".0%"),
}


def arguments(given: list[str] | None) -> Namespace:
    parser = ArgumentParser("python -m benchmarks.detection", description=__doc__)
    parser.add_argument("--datasets", type=Path, default=os.environ.get("SENTINEL_DATASETS"), metavar="DIR")
    parser.add_argument("--only", nargs="*", choices=PARTS, help="default: all, or only your own files if you give any")
    parser.add_argument("--detectors", nargs="+", choices=NAMES, default=NAMES)
    parser.add_argument("--no-ablations", action="store_true")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--swat", nargs=2, type=Path, metavar=("NORMAL", "ATTACK"))
    parser.add_argument(
        "--wadi", nargs="+", type=Path, metavar="FILE", help="NORMAL ATTACK, and EVENTS for the 2017 files"
    )
    parser.add_argument("--metropt3", nargs=1, type=Path, metavar="FILE")
    options = parser.parse_args(given)
    if options.wadi and len(options.wadi) not in (2, 3):
        parser.error("--wadi takes the normal file, the attack file and, if that has no labels, a file of events")
    if options.seeds < 1:
        parser.error("--seeds must be 1 or more")
    if options.only is None:
        options.only = [] if options.swat or options.wadi or options.metropt3 else PARTS
    return options


def sets(options: Namespace) -> Iterator[tuple[str, Iterable[Case]]]:
    for name in ("swat", "wadi", "metropt3"):
        if paths := getattr(options, name):
            yield name, getattr(testbeds, name)(*paths)
    for name in options.only:
        if name in SIMULATED:
            yield name, SIMULATED[name]()
        elif name in PUBLIC and options.datasets:
            yield name, PUBLIC[name](options.datasets)
        elif name in PUBLIC:
            print(f"Skipped {name}: name the folder of data sets with --datasets.", file=sys.stderr)


def rows(found: list[Case], variants: Variants, seeds: int) -> Iterator[list[str]]:
    """A cell is the range over the seeds, or one figure where they agree."""
    columns = {key: column for key, column in COLUMNS.items() if key != "blamed" or found[0].culprits}
    yield ["detector", *(title for title, _ in columns.values()), "windows/s"]
    for name, (detector, options) in variants.items():
        results, cells = [measure(found, detector, seed, **options) for seed in range(seeds)], [name]
        for key, (_, form) in columns.items():
            values = sorted(result[key] for result in results if not np.isnan(result[key]))
            cell = "–".join(dict.fromkeys(format(value, form) for value in values[:1] + values[-1:])) or "none"
            cells.append(f"{cell} of {results[0]['events']:,}" if key in ("found", "caught") else cell)
        yield [*cells, f"{float(format(max(result['throughput'] for result in results), '.2g')):,.0f}"]


def show(title: str, table: Iterable[list[str]]) -> None:
    print(f"\n### {title}\n")
    for index, row in enumerate(table):
        print(f"| {' | '.join(row)} |" + ("" if index else "\n" + "|---" * len(row) + "|"), flush=True)


def main(given: list[str] | None = None) -> None:
    options = arguments(given)
    variants: Variants = {name: (name, {}) for name in options.detectors}
    if "assm" in variants and not options.no_ablations:
        variants |= ABLATIONS
    try:
        for name, source in sets(options):
            if not (found := list(source)):
                raise Refusal(f"{options.datasets} holds no files of {name}. See docs/reference/figures.md.")
            show(name, rows(found, LABELLED if name == "labels" else variants, options.seeds))
    except (Refusal, OSError) as error:
        sys.exit(str(error))
    if "speed" in options.only:
        show("networks", speed.recurrences())
        show("detectors", speed.detectors())


if __name__ == "__main__":
    main()
