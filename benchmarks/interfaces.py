"""Pages, endpoints and commands of a real `sentinel serve`, on a small simulated site and on a large one.

Each has one asset with limits, a formula and many episodes, and a group of machines with 20 days of readings.
"""

import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from itertools import count
from pathlib import Path

import pandas as pd
import requests

from benchmarks.fleet import CADENCE, SIGNALS, START, write_fleet
from benchmarks.size import SIZES, write_readings
from monitoring.engine.times import DAY, iso
from tests.sites import PASSWORD, Site

SITES = {"small": 5, "medium": 200}  # the size of the asset's file, and the machines in the group
TAG_LIST = "signal,high_limit,formula\noil_temperature_0,{limit},\nrise,,discharge_pressure_0 - line_pressure_0\n"
OF_ASSET = [
    *("", "data/", "signals/", "signals/tag-list/", "training/", "threshold/", "evaluation/", "models/"),
    *("maintenance/", "versions/"),
]
MANAGE = [
    *("", "attention/", "groups/", "groups/1/settings/", "groups/1/capacity/", "groups/1/tag-list/", "jobs/"),
    *("reviews/", "notifications/", "people/", "audit/", *(f"assets/pump/{page}" for page in OF_ASSET)),
]
PAGES = [
    *("/", "/?q=nothing", "/episodes/{episode}/", "/episodes/{episode}/similar/"),
    *("/cases/{case}/", "/faults/", "/summary/", "/now/", "/fleet/", "/assets/pump/"),
    *("/export/", "/accounts/me/", "/healthz", *(f"/manage/{page}" for page in MANAGE)),
]
ENDPOINTS = [
    *("assets", "assets/pump", "episodes", "episodes/{episode}", "cases", "cases/{case}", "export"),
    *(f"assets/pump/{series}?format={format}" for series in ("readings", "scores") for format in ("csv", "parquet")),
]
COMMANDS = [
    "read {folder}/readings.csv",
    "load pump {folder}/readings.csv",
    "fleet Plant {folder}/fleet.csv --asset-column machine",
    "configure pump --signals {folder}/tags.csv --reason Timing",
    "configure pump --capacity 2 --reason Timing",
    "evaluate pump --json",
    "export",
    "export --per window --out {folder}/windows.csv",
    "export --per window --out {folder}/windows.parquet",
    "adduser gateway --role feed --token",
    "backup {folder}/site.backup",
]


def posts(episode: int, case: int, machines: int) -> dict[str, Callable[[], object]]:
    """Each path's next body. Every batch is a new one, with a reading for each machine."""
    times = (iso(START + 20 * DAY + number * CADENCE) for number in count(1))

    def batch() -> list[dict[str, object]]:
        row = {"time": next(times)} | {f"signal_{number}": 50 for number in range(SIGNALS)}
        return [row | {"asset": f"machine-{number:03}"} for number in range(machines)]

    return {
        "episodes/{episode}/labels": lambda: {"label": "unclear"},
        "cases/{case}/labels": lambda: {"label": "confirmed", "episodes": [episode]},
        "assets/pump/episodes": lambda: {"source": "vibration", "start": next(times)},
        "readings": batch,
    }


def fill(site: Site, folder: Path, size: str) -> None:
    write_readings(readings := folder / "readings.csv", *SIZES[size])
    write_fleet(folder / "fleet.csv", SITES[size], 20)
    limit = pd.read_csv(readings, nrows=20_000).oil_temperature_0.quantile(0.999)
    (tags := folder / "tags.csv").write_text(TAG_LIST.format(limit=limit))
    site.run("load", "pump", readings, "--signals", tags, "--percentile", 80)  # low, so that it has episodes
    fixed_range = "--train-until", iso(START + 7 * DAY)  # or the first batches would have every machine train again
    site.run("fleet", "Plant", folder / "fleet.csv", "--asset-column", "machine", *fixed_range)


def milliseconds(action: Callable[[], object]) -> tuple[float, float]:
    """The first time, and the median of three more."""
    times = []
    for _ in range(4):
        began = time.perf_counter()
        action()
        times.append(1000 * (time.perf_counter() - began))
    return times[0], statistics.median(times[1:])


def fetch(session: requests.Session, method: str, url: str, **options: object) -> None:
    response = session.request(method, url, allow_redirects=False, **options)
    assert response.status_code in (200, 201), (url, response.status_code)


def actions(site: Site, folder: str, machines: int) -> Iterator[tuple[str, Callable[[], object]]]:
    api, browser = site.add_user("admin", "admin"), requests.Session()
    browser.get(login := f"{site.url}/accounts/login/")
    browser.post(
        login, {"username": "admin", "password": PASSWORD, "csrfmiddlewaretoken": browser.cookies["csrftoken"]}
    )
    first = api.get("episodes?asset=pump").json()["items"][0]
    ids = {"episode": first["id"], "case": first["case"]}

    def post(path: str, body: Callable[[], object]) -> None:
        fetch(api, "POST", path.format(**ids), json=body())

    for path, body in posts(**ids, machines=machines).items():
        yield f"POST /api/v1/{path}", partial(post, path, body)
    api.caught_up(f"machine-{machines - 1:03}")
    for page in PAGES:
        yield page, partial(fetch, browser, "GET", site.url + page.format(**ids))
    for path in ENDPOINTS:
        yield f"GET /api/v1/{path}", partial(fetch, api, "GET", path.format(**ids))
    for command in COMMANDS:
        yield f"sentinel {command.replace('{folder}/', '')}", partial(site.run, *command.format(folder=folder).split())


def measure(size: str) -> dict[str, tuple[float, float]]:
    with tempfile.TemporaryDirectory() as folder:
        site = Site(Path(folder) / "site")
        fill(site, Path(folder), size)
        try:
            return {name: milliseconds(action) for name, action in actions(site.start(), folder, SITES[size])}
        finally:
            site.stop()


def main() -> None:
    small, medium = measure("small"), measure("medium")
    print("| milliseconds | 20,000 rows, 5 machines | 1,500,000 rows, 200 machines | the same, the first time |")
    print("|---|--:|--:|--:|")
    for name, (first, usual) in medium.items():
        print(f"| `{name}` | {small[name][1]:,.0f} | {usual:,.0f} | {first:,.0f} |")


if __name__ == "__main__":
    main()
