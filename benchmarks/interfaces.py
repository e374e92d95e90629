"""Pages, endpoints and commands of a real `sentinel serve`, on two days and on six months of a simulated asset."""

import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import requests

from benchmarks.size import SIZES, write_readings
from tests.sites import PASSWORD, Site

MANAGE = ["", "data/", "signals/", "training/", "threshold/", "evaluation/", "models/", "maintenance/", "versions/"]
PAGES = [
    *("/", "/episodes/{episode}/", "/fleet/", "/assets/pump/", "/export/", "/accounts/me/", "/healthz"),
    *(f"/manage/{page}" for page in ("", "groups/", "jobs/", "reviews/", "notifications/", "people/", "audit/")),
    *(f"/manage/assets/pump/{page}" for page in MANAGE),
]
ENDPOINTS = ["assets", "assets/pump", "episodes", "episodes/{episode}", "export"]
COMMANDS = [
    "read {folder}/readings.csv",
    "load pump {folder}/readings.csv",
    "configure pump --capacity 2 --reason Timing",
    "evaluate pump --json",
    "export",
    "export --per window --out {folder}/windows.csv",
    "export --per window --out {folder}/windows.parquet",
    "adduser gateway --role feed --token",
    "backup {folder}/site.backup",
]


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


def actions(site: Site, folder: str) -> Iterator[tuple[str, Callable[[], object]]]:
    api, browser = site.add_user("admin", "admin"), requests.Session()
    browser.get(login := f"{site.url}/accounts/login/")
    browser.post(
        login, {"username": "admin", "password": PASSWORD, "csrfmiddlewaretoken": browser.cookies["csrftoken"]}
    )
    episode = api.get("episodes").json()["items"][0]["id"]
    for page in PAGES:
        yield page, partial(fetch, browser, "GET", site.url + page.format(episode=episode))
    verdict = {"label": "unclear"}
    yield (
        "POST /api/v1/episodes/{episode}/labels",
        partial(fetch, api, "POST", f"episodes/{episode}/labels", json=verdict),
    )
    for path in ENDPOINTS:
        yield f"GET /api/v1/{path}", partial(fetch, api, "GET", path.format(episode=episode))
    for command in COMMANDS:
        yield f"sentinel {command.replace('{folder}/', '')}", partial(site.run, *command.format(folder=folder).split())


def measure(size: str) -> dict[str, tuple[float, float]]:
    with tempfile.TemporaryDirectory() as folder:
        site = Site(Path(folder) / "site")
        write_readings(readings := Path(folder) / "readings.csv", *SIZES[size])
        site.run("load", "pump", readings, "--percentile", 80)  # low, so that a healthy machine has episodes
        try:
            return {name: milliseconds(action) for name, action in actions(site.start(), folder)}
        finally:
            site.stop()


def main() -> None:
    small, medium = measure("small"), measure("medium")
    print("| milliseconds | 20,000 rows | 1,500,000 rows | the same, the first time |\n|---|--:|--:|--:|")
    for name, (first, usual) in medium.items():
        print(f"| `{name}` | {small[name][1]:,.0f} | {usual:,.0f} | {first:,.0f} |")


if __name__ == "__main__":
    main()
