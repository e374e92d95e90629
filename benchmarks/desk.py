"""The desk's speed: its pages among a thousand and among a million episodes, and a key press in a real browser.

    python -m benchmarks.desk [pages|keys]

`pages` needs about 3 GB of temporary space, and gives CPU time on SQLite. Under `python -m tests.services` it runs on a
throw-away PostgreSQL, and gives elapsed time.
`keys` needs Chromium and SENTINEL_DATASETS.
"""

import gc
import os
import shutil
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor
from datetime import timedelta
from functools import partial
from pathlib import Path
from random import Random
from typing import Any

ASSETS, MEMBERS, REPEATS = 10, 30, 15
SIZES = 1000, 1_000_000
QUERIES = {
    "Queue": "",
    "Queue, newest first": "sort=newest",
    "Queue, a page half-way down": "after={middle}",
    "Queue, one asset": "asset=plant-3",
    "Queue, a group": "group=1",
    "Queue, high severity and up": "severity=high",
    "Queue, mine": "mine=on",
    "Queue, since my last visit": "new=on",
    "Reviewed": "view=reviewed",
    "Reviewed, mine": "view=reviewed&mine=on",
    "Disagreements": "view=disputed",
    "Repeats": "view=repeat",
    "All": "view=all",
    "All, one asset": "view=all&asset=plant-3",
    "Search for a signal": "q=pressure",
    "Search for a rare signal": "q=current",
    "Search for what is not there": "q=nothing",
}
PAGES = {
    "Fleet": "/fleet/",
    "Open faults": "/faults/",
    "Repaired faults": "/faults/?show=repaired",
    "Summary of a week, half-way back": "/summary/?start=2024-06-06&end=2024-06-13",
}

TIME_PRESSES = """() => {
  window.timings = [];
  let pressed;
  addEventListener("keydown", (event) => (pressed = event.timeStamp), true);
  addEventListener("episodeshown", () => timings.push(performance.now() - pressed));
}"""


def insert(template: Any, rows: Iterable[dict[str, Any]]) -> None:
    """Copies of a row with some columns changed. The ORM would take ten times as long."""
    from django.db import connection

    fields = template._meta.concrete_fields
    same = {field.attname: field.get_db_prep_save(field.pre_save(template, add=True), connection) for field in fields}
    columns = ", ".join(connection.ops.quote_name(field.column) for field in fields)
    statement = f"INSERT INTO {template._meta.db_table} ({columns}) VALUES ({', '.join(['%s'] * len(fields))})"
    connection.cursor().executemany(statement, (tuple((same | row).values()) for row in rows))


def copies_of(episode: Any, first_pk: int, count: int) -> list[tuple[int, dict[str, str], float]]:
    """Their ids, times and severities: four hours apart, from a month before and after it."""
    random, copies = Random(first_pk), []
    for index in range(count):
        start = episode.start.replace(tzinfo=None) + (-1) ** index * timedelta(hours=800 + 2 * index)
        times = {"start": str(start), "end": str(start + timedelta(hours=3))}
        copies.append((first_pk + index, times, 10 + random.expovariate(1 / 15)))
    return copies


def multiply(label: Any, first_pk: int, count: int) -> None:
    """Of each hundred copies of a benign episode, 40 are open in pairs, 20 are repeats and 40 are labelled.

    About one of those is confirmed, and all such faults but the first are repaired.
    """
    from review.models import Mention, Triage

    episode, row = label.episode, Triage.objects.get(pk=label.episode_id)
    copies, cases, rows, labels = copies_of(episode, first_pk, count), [], [], []
    for index, (pk, times, severity) in enumerate(copies):
        place = {"episode_id": pk, "severity": severity, "rank": severity, "start": times["start"], "case_id": pk}
        unlabelled = place | {"verdict": "", "first_reviewed_at": None}
        if index % 10 < 4:
            leads = severity > copies[index ^ 1][2]
            rows.append(unlabelled | {"state": "open", "case_id": pk - index % 2, "leads": leads})
            cases += [] if index % 2 else [{"id": pk}]
        elif index % 10 < 6:
            rows.append(unlabelled | {"state": "repeat", "case_id": row.case_id})
        else:
            verdict = "confirmed" if index % 100 == 6 or index == 17 else "benign"
            repair = {"fault": "open"} if index == 6 else {"fault": "repaired", "repaired_at": times["end"]}
            cases.append({"id": pk} | (repair if verdict == "confirmed" else {}))
            rows.append(place | {"verdict": verdict})
            given = {"verdict": verdict, "action": f"{pk:032x}", "created_at": times["end"]}
            labels.append({"id": pk, "episode_id": pk, **given, **times})
    insert(episode, ({"id": pk, "severity": s, "raised_at": times["start"], **times} for pk, times, s in copies))
    insert(row.case, cases)
    insert(label, labels)
    insert(row, rows)
    for mention in Mention.objects.filter(episode=episode):
        insert(mention, ({"episode_id": pk} for pk, _, _ in copies))


def fill(size: int) -> None:
    """Simulated assets that have three episodes each at the same times, with many copies of the first."""
    from django.core.management.color import no_style
    from django.db import connection, transaction
    from django.utils import timezone

    from monitoring.models import Asset, Episode, Group
    from review import labels, triage
    from review.models import Case, Label, Triage, Visit
    from review.shown import ShownEpisode
    from sentinel.models import User
    from tests import plants
    from tests.desk import add_copies

    analyst = User.objects.create(username="analyst", role="analyst")
    assets = [plants.load(f"plant-{number}") for number in range(ASSETS)]
    given = labels.record([ShownEpisode.of(asset.episodes.earliest("start")) for asset in assets], analyst, "benign")
    with transaction.atomic():
        add_copies(assets[0].episodes.order_by("start")[1], MEMBERS - ASSETS)
    triage.take_out(assets[0].episodes.get(pk=3), None)
    for number, label in enumerate(given, start=1):
        with transaction.atomic():
            multiply(label, number * size, size // ASSETS)
    for statement in connection.ops.sequence_reset_sql(no_style(), [Episode, Case, Label]):
        connection.cursor().execute(statement)

    def some(state: str) -> Any:
        return Triage.objects.filter(pk__in=Triage.objects.filter(state=state).order_by("start").values("pk")[:60])

    some("open").update(assignee=analyst, queued_at=timezone.now())
    some("reviewed").update(disputed=True)
    Visit.objects.create(user=analyst, previous_at=timezone.now() - timedelta(hours=1))
    Triage.objects.filter(assignee=None).update(queued_at=timezone.now() - timedelta(days=1))
    Asset.objects.filter(slug__gt="plant-6").update(group=Group.objects.create(name="South"))
    if connection.vendor == "postgresql":
        connection.cursor().execute("VACUUM ANALYZE")  # as autovacuum would have


def requests() -> dict[str, Callable[[], Any]]:
    """What to time, on a site that is filled."""
    from django.test import Client

    from monitoring.models import Episode
    from review.models import Triage
    from review.queue import others_in_case
    from review.shown import sign
    from sentinel.models import User

    client = Client(headers={"Host": "localhost"})
    client.force_login(User.objects.get())
    waiting = Triage.objects.to_review().order_by("rank").values_list("pk", flat=True)
    middle = waiting[waiting.count() // 2]
    urls = {name: f"/?{query.format(middle=middle)}" for name, query in QUERIES.items()} | PAGES
    last = Triage.objects.latest("start").start
    urls["Summary of the latest week"] = f"/summary/?start={last - timedelta(days=7):%F}&end={last:%F}"
    verdicts = {}
    for name, pk in {"one episode": 3, f"a case of {MEMBERS} on {ASSETS} assets": 2}.items():
        episode = Episode.objects.get(pk=pk)
        urls[f"Page of {name}"] = episode.get_absolute_url()
        form = {"seen": sign(episode, others_in_case([episode], Episode.objects.all())[pk]), "shown_at": 0}
        post = partial(client.post, episode.get_absolute_url(), headers={"HX-Request": "true"})
        verdicts[f"Storing a verdict on {name}"] = partial(post, form | {"verdict": "benign"})
    return {name: partial(client.get, url) for name, url in urls.items()} | verdicts


def milliseconds(request: Callable[[], Any]) -> float:
    """A verdict is undone afterwards, so that the next is again the first."""
    from django.db import connection

    from review import labels
    from sentinel.models import User

    clock = time.process_time if connection.vendor == "sqlite" else time.perf_counter
    began = clock()
    response = request()
    spent = clock() - began
    assert response.status_code < 300
    if response.status_code == 201:
        labels.undo(User.objects.get(), response.json()["action"])
    return 1000 * spent


def time_pages(size: int) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder:
        os.environ |= {"SENTINEL_DATA_DIR": folder, "DJANGO_SETTINGS_MODULE": "sentinel.settings"}
        import django
        from django.core.management import call_command
        from django.db import connection

        django.setup()
        call_command("collectstatic", interactive=False, verbosity=0)
        connection.settings_dict["TEST"]["NAME"] = (
            "desk_benchmark" if connection.vendor != "sqlite" else f"{folder}/desk"
        )
        real = connection.settings_dict["NAME"]
        connection.creation.create_test_db(verbosity=0, serialize=False)
        try:
            fill(size)
            timed = requests().items()
            gc.freeze()  # as the server does
            return {name: statistics.median(milliseconds(each) for _ in range(REPEATS)) for name, each in timed}
        finally:
            connection.creation.destroy_test_db(real, verbosity=0)


def pages() -> None:
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        few, many = pool.map(time_pages, SIZES)
    print(f"| median of {REPEATS} | {SIZES[0]:,} episodes | {SIZES[1]:,} episodes | ratio |\n|---|--:|--:|--:|")
    for name in few:
        print(f"| {name} | {few[name]:.0f} ms | {many[name]:.0f} ms | {many[name] / few[name]:.1f} |")


def keys() -> None:
    """From the key going down until the next episode has been painted, with the verdict stored."""
    from playwright.sync_api import sync_playwright

    from tests.sites import Site

    readings = Path(os.environ["SENTINEL_DATASETS"]) / "gecco2018/readings.csv"
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        site = Site(Path(folder) / "site")
        site.run("load", "gecco", readings, "--window", "1min", "--train-until", "2016-08-14 15:13")
        site.add_user("analyst", "analyst")
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        try:
            page = site.start().sign_in(browser.new_page(viewport={"width": 1366, "height": 768}), "analyst")
            page.locator("tbody a").first.click()
            page.wait_for_selector("[value=benign][aria-disabled=false]")
            page.evaluate(TIME_PRESSES)
            while "/episodes/" in page.url:  # the last verdict leads back to the queue
                page.wait_for_selector("[value=benign][aria-disabled=false]")
                timings = sorted(page.evaluate("timings"))
                page.keyboard.press("b")
                page.wait_for_timeout(2000)
        finally:
            site.stop()
    print("| key to next case painted, a verdict every two seconds | median | slowest |\n|---|--:|--:|")
    figures = statistics.median(timings), timings[-1]
    print(f"| {len(timings)} GECCO cases | {' | '.join(f'{figure:.0f} ms' for figure in figures)} |")


if __name__ == "__main__":
    for part in sys.argv[1:] or ["pages", "keys"]:
        {"pages": pages, "keys": keys}[part]()
        print()
