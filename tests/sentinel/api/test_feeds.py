import gzip
import json
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from types import SimpleNamespace

import pytest
from django.db import OperationalError, connection
from django.utils import timezone

from monitoring import assets
from monitoring.engine.frame import BAD
from monitoring.engine.times import HOUR, iso
from monitoring.models import Asset, AuditEntry, ReadingChunk, Signal
from monitoring.readers import limits
from monitoring.work import worker
from sentinel.api import throttling
from tests import plants

CSV = "timestamp,pressure,current\n2024-05-01T00:00:00Z,8.1,5\n2024-05-01T00:00:10Z,8.2,6\n"
ROWS = [
    {"timestamp": "2024-05-01T00:00:00Z", "pressure": 8.1, "current": 5},
    {"timestamp": "2024-05-01T00:00:10Z", "pressure": 8.2, "current": 6},
]
TELEGRAF = {
    "metrics": [
        {"name": "pump", "tags": {"host": "gateway"}, "timestamp": 1714521600, "fields": {"pressure": 8.1}},
        {"name": "pump", "tags": {"host": "gateway"}, "timestamp": 1714521600, "fields": {"current": 5}},
        {"name": "pump", "tags": {}, "timestamp": 1714521610, "fields": {"pressure": 8.2, "current": 6}},
    ]
}
JSON, GZIP = "application/json", {"Content-Encoding": "gzip"}


@pytest.fixture
def send(client, feed, bearer):
    token = bearer(feed)

    def send(body=CSV, kind="text/csv", headers=None, slug="pump"):
        return client.generic("POST", f"/api/v1/assets/{slug}/readings", body, kind, headers=token | (headers or {}))

    return send


@pytest.fixture
def get(client, viewer, bearer):
    token = bearer(viewer)
    return lambda path: client.get(f"/api/v1/{path}", headers=token)


def stored(slug="pump"):
    frame = ReadingChunk.objects.of_asset(Asset.objects.get(slug=slug)).frame()
    return {"at": list(map(iso, frame.times))} | {name: column.tolist() for name, column in frame.columns.items()}


@pytest.mark.parametrize(
    "request_parts",
    [
        (CSV, "text/csv; charset=utf-8"),
        (json.dumps(ROWS), JSON),
        (json.dumps(TELEGRAF), JSON),
        (json.dumps(TELEGRAF), "text/plain; charset=utf-8"),  # Telegraf's default header
        (gzip.compress(json.dumps(TELEGRAF).encode()), JSON, GZIP),
    ],
    ids=["csv", "json", "telegraf", "telegraf as plain text", "gzip"],
)
def test_every_format_stores_the_same_readings_and_a_new_slug_creates_its_asset(send, feed, request_parts):
    assert send(*request_parts).status_code == 200
    assert stored() == {"at": [row["timestamp"] for row in ROWS], "pressure": [8.1, 8.2], "current": [5, 6]}
    assert AuditEntry.objects.get().author == feed


def test_a_retry_changes_nothing_and_says_so(send, get):
    first, second = send().json(), send().json()
    assert (first["rows"], first["stored"], first["repeated"]) == (2, 2, 0)
    assert (second["rows"], second["stored"], second["repeated"]) == (2, 0, 2)
    assert get("assets/pump").json()["readings"] == 2


def test_the_answer_accounts_for_each_row(send):
    send()
    answer = send(CSV.replace("8.2", "9") + "2024-05-01T00:00:20Z,1e200,7\nyesterday,8,5\n").json()
    assert answer["rows"] == 4 == answer["stored"] + answer["repeated"] + answer["rejected"]
    assert (answer["conflicts"], answer["invalid"], answer["rejections"][0]["line"]) == (1, {"pressure": 1}, 5)


def test_a_word_sent_for_a_known_signal_is_an_invalid_reading(send):
    send()
    assert send("timestamp,pressure\n2024-05-01T00:00:20Z,Wibble\n").json()["invalid"] == {"pressure": 1}


def test_a_batch_whose_values_are_all_empty_is_accepted(send):
    assert send("timestamp,pressure\n2024-05-01T00:00:00Z,\n").status_code == 200


def test_times_without_an_offset_are_read_in_the_zone_of_the_asset(send):
    Asset.objects.create(slug="pump", read_options={"timezone": "Europe/Lisbon", "ignore": ["current"]})
    send(CSV.replace("Z", ""))
    assert stored() == {"at": ["2024-04-30T23:00:00Z", "2024-04-30T23:00:10Z"], "pressure": [8.1, 8.2]}


@pytest.mark.parametrize(
    ("status", "words", "request_parts"),
    [
        (400, "", ("not,a\nsensor,file\n",)),
        (400, "", (bytes(range(256)),)),
        (400, "JSON", ('[{"timestamp": ', JSON)),
        (400, "", ("[" * 100_000, JSON)),
        (400, "future", (CSV.replace("2024", "2150"),)),
        (400, "gzip", (CSV, "text/csv", GZIP)),
        (400, "gzip", (gzip.compress(CSV.encode())[:-10], "text/csv", GZIP)),
        (400, "name", (CSV, "text/csv", None, "---")),
        (415, "text/csv", (CSV, "application/x-www-form-urlencoded")),
        (415, "gzip", (CSV, "text/csv", {"Content-Encoding": "br"})),
    ],
    ids=["no times", "binary", "cut JSON", "deep", "future", "not gzip", "cut gzip", "slug", "form", "brotli"],
)
def test_a_refused_batch_says_why_and_creates_nothing(send, status, words, request_parts):
    answer = send(*request_parts)
    assert answer.status_code == status
    assert words in answer.json()["detail"]
    assert not Asset.objects.exists()


def test_a_body_past_the_limit_is_refused(send):
    assert send(b"0" * (limits.BODY_BYTES + 1)).status_code == 413


def test_a_small_body_that_unpacks_past_the_limit_is_refused_in_bounded_memory(send):
    gigabyte = gzip.compress(bytes(10**7)) * 100
    tracemalloc.start()
    answer = send(gigabyte, "text/csv", GZIP)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert answer.status_code == 413
    assert peak < 4 * limits.BODY_BYTES


def test_a_backfill_of_several_megabytes_is_taken(send):
    body = plants.readings(hours=1500).to_pandas().to_csv()
    assert len(body) > 4 * limits.MB
    assert send(body).json()["stored"] == 90_000


def test_a_retired_asset_takes_no_readings(send):
    Asset.objects.create(slug="pump", name="pump", retired_at=timezone.now())
    assert "retired" in send().json()["detail"]
    assert not ReadingChunk.objects.exists()


def test_a_full_database_asks_for_a_retry_and_keeps_no_part_of_the_batch(send, monkeypatch):
    def full(*args):
        raise OperationalError("database or disk is full")

    monkeypatch.setattr("monitoring.codec.encode", full)
    answer = send()
    assert (answer.status_code, "Retry-After" in answer) == (503, True)
    assert not Asset.objects.exists()


def test_past_the_rate_limit_one_user_is_told_to_wait_for_the_next_minute(send, get, settings, monkeypatch):
    settings.REQUESTS_PER_MINUTE = 3
    monkeypatch.setattr(throttling, "time", SimpleNamespace(time=lambda: 6045))
    answers = [send() for _ in range(4)]
    assert [answer.status_code for answer in answers] == [200, 200, 200, 429]
    assert answers[-1]["Retry-After"] == "15"
    assert get("assets").status_code == 200
    monkeypatch.setattr(throttling, "time", SimpleNamespace(time=lambda: 6060))
    assert send().status_code == 200


def test_an_asset_fed_only_live_shows_what_it_needs_and_then_trains_by_itself(send, get):
    frame = plants.readings()
    send(frame.between(0, plants.START + 12 * HOUR).to_pandas().to_csv())
    assert not get("assets/pump").json()["caught_up"]
    worker.finish(Asset.objects.get())
    young = get("assets/pump").json()
    assert (young["caught_up"], young["monitor_version"], round(young["needs"]["progress"], 2)) == (True, None, 0.25)
    assert "36 more hours" in young["needs"]["lacking"]

    send(frame.to_pandas().to_csv())
    worker.catch_up(Asset.objects.get().pk)
    assert not get("assets/pump").json()["caught_up"]  # its training waits
    worker.finish(Asset.objects.get())
    grown = get("assets/pump").json()
    assert (grown["caught_up"], grown["monitor_version"], grown["needs"], grown["readings"]) == (True, 1, None, 5760)
    assert [(problem["kind"], problem["signal"]) for problem in grown["problems"]] == [("stale", None)]


def test_assets_are_listed_a_page_at_a_time(send, get, django_assert_max_num_queries):
    for slug in ["压缩机", *"abcdefghijkl"]:
        send(slug=slug)
    with django_assert_max_num_queries(7):
        page = get("assets?offset=1&limit=20").json()
    assert (page["count"], [item["slug"] for item in page["items"]]) == (13, [*"bcdefghijkl", "压缩机"])
    assert get("assets/压缩机").json()["readings"] == 2
    assert get("assets/unknown").status_code == 404


def test_what_the_documented_telegraf_inputs_send_becomes_named_signals(send):
    def metric(fields, second=0, **tags):
        return {
            "name": "pump-1",
            "tags": {"host": "gateway", **tags},
            "timestamp": 1714521600 + second,
            "fields": fields,
        }

    mqtt = metric({"value": 8.1}, topic="plant/pump-1/pressure", signal="pressure")
    good = metric({"temperature": 64.5, "Quality": "OK (0x0)"}, id="ns=3;s=Pump1.Temperature")
    bad = metric({"temperature": 0, "Quality": "StatusBadSensorFailure (0x808C0000)"}, 10, id=good["tags"]["id"])
    assert send(json.dumps({"metrics": [mqtt, good, bad]}), JSON).status_code == 200
    assert (stored()["pressure"][0], stored()["temperature"]) == (8.1, [64.5, BAD])


def test_a_second_device_may_not_write_a_signal_in_a_later_batch(send):
    assert send("serial,tag,time,value\nA1,kW,2024-05-02 07:00,1\n").status_code == 200
    refused = send("serial,tag,time,value\nB2,kW,2024-05-02 07:01,9\n")
    assert refused.status_code == 400
    assert "A1 and B2" in refused.json()["detail"]


def test_signals_past_the_limit_are_left_out_and_the_rest_is_stored(send):
    send()
    Signal.objects.bulk_create(Signal(asset=Asset.objects.get(), name=f"s{n}") for n in range(limits.SIGNALS - 2))
    answer = send("time,pressure,invented\n2024-05-01T00:01:00Z,8.3,1\n2024-05-01T00:02:00Z,,2\n").json()
    assert (answer["stored"], answer["rejected"], list(answer["left_out"])) == (1, 1, ["invented"])
    assert stored()["pressure"] == [8.1, 8.2, 8.3]


def test_a_time_in_the_future_costs_its_row_only(send):
    answer = send(CSV + "2150-05-01T00:00:20Z,8.3,7\n").json()
    assert (answer["stored"], answer["rejected"]) == (2, 1)


@pytest.mark.parametrize("slugs", [("p1.1", "p11"), ("p11", "p1.1"), ("p1-1", "p1.1"), ("line-a", "line-a+")])
def test_names_that_differ_in_punctuation_are_two_machines(send, get, slugs):
    for pressure, slug in enumerate(slugs * 2):
        assert send(CSV.replace("8.1", str(pressure)), slug=slug).status_code == 200
    assert [stored(get(f"assets/{slug}").json()["slug"])["pressure"][0] for slug in slugs] == [2, 3]


def test_a_second_name_that_is_the_slug_of_the_first_is_refused_until_an_admin_allows_it(send, client, admin):
    send(slug="p1.1")
    assert "fed as “p1.1”" in send(slug="p1-1").json()["detail"]
    client.force_login(admin)
    client.post("/manage/assets/p1-1/data/", {"timezone": "UTC", "forget": "on"})
    assert send(slug="p1-1").status_code == 200


def test_a_feed_reaches_a_renamed_asset_under_either_name(send):
    send()
    assets.rename(Asset.objects.get(), "Feed pump", None)
    assert [send(slug=slug).json()["repeated"] for slug in ("feed-pump", "Feed pump", "pump")] == [2, 2, 2]


@pytest.mark.parametrize(
    "parts",
    [
        ("serial,tag,time,value\nA\0,k\0W,2024-05-02 07:00,1\nA\0,k\0W,to\0day,1\n", "text/csv"),
        (json.dumps([{"time": "2024-05-02 07:00", "serial": "A\0", "k\0W": 1}, {"time": "\0"}]), JSON),
    ],
    ids=["csv", "json"],
)
def test_a_nul_in_a_batch_reaches_no_table(send, parts):
    assert send(*parts).status_code in (200, 400)
    assert "\\x00" not in repr([*Asset.objects.values(), *Signal.objects.values()])


def test_a_feed_goes_on_while_its_asset_is_deleted(transactional_db, send):
    def delete_often():
        with closing(connection):
            for _ in range(40):
                if asset := Asset.objects.first():
                    assets.delete(asset, None)

    send()
    with ThreadPoolExecutor(1) as pool:
        deleting, answers = pool.submit(delete_often), {send().status_code}
        while not deleting.done():
            answers.add(send().status_code)
    assert (deleting.result(), answers) == (None, {200})
