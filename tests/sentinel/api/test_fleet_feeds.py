import gzip
import json

import pytest
from django.db import OperationalError
from django.utils import timezone

from monitoring.engine.times import iso
from monitoring.models import Asset
from monitoring.storage import feeds, holdings

AT, SECONDS = "2024-05-01T00:00:00Z", 1714521600
CSV = f"time,asset,pressure\n{AT},pump-1,8.1\n{AT},pump-2,7.5\n"
BATCHES = {
    "wide": CSV,
    "long": f"asset,time,signal,value\npump-1,{AT},pressure,8.1\npump-2,{AT},pressure,7.5\n",
    "JSON": [{"asset": "pump-1", "time": AT, "pressure": 8.1}, {"asset": "pump-2", "time": AT, "pressure": 7.5}],
    "Telegraf": {
        "metrics": [
            {"name": "plant", "tags": {"asset": "pump-1"}, "timestamp": SECONDS, "fields": {"pressure": 8.1}},
            {
                "name": "plant",
                "tags": {"asset": "pump-2", "signal": "pressure"},
                "timestamp": SECONDS,
                "fields": {"value": 7.5},
            },
        ]
    },
}
STORED = {"pump-1": {"pressure": {AT: 8.1}}, "pump-2": {"pressure": {AT: 7.5}}}


@pytest.fixture
def send(client, feed, bearer):
    token = bearer(feed)

    def send(body, **headers):
        kind, body = ("text/csv", body) if isinstance(body, str | bytes) else ("application/json", json.dumps(body))
        return client.generic("POST", "/api/v1/readings", body, kind, headers=token | headers)

    return send


def stored():
    return {
        asset.slug: {
            name: dict(zip(map(iso, times), values, strict=True))
            for name, times, values in holdings.history(asset).signals(0, 2**62)
        }
        for asset in Asset.objects.all()
    }


@pytest.mark.parametrize("batch", BATCHES)
def test_one_batch_feeds_many_assets_and_a_retry_is_harmless(send, batch):
    first, second = send(BATCHES[batch]).json(), send(BATCHES[batch]).json()
    assert (first["stored"], first["assets"]["pump-2"]["stored"], first["refused"]) == (2, 1, {})
    assert (second["stored"], second["repeated"]) == (0, 2)
    assert stored() == STORED


def test_a_batch_may_be_compressed(send):
    assert send(gzip.compress(CSV.encode()), **{"Content-Encoding": "gzip"}).json()["stored"] == 2


def test_a_refused_asset_holds_up_no_other_and_the_receipt_names_it(send):
    Asset.objects.create(slug="old", name="old", retired_at=timezone.now())
    rows = f"{AT},old,1\n{AT},???,2\n{AT},,3\n"
    receipt = send(CSV.replace("\n", f"\n{rows}", 1)).json()
    assert receipt["refused"].keys() == {"old", "???"} and "retired" in receipt["refused"]["old"]
    assert list(receipt["assets"]) == ["pump-1", "pump-2"]
    assert [rejection["line"] for rejection in receipt["unassigned"]["rejections"]] == [4]
    assert (receipt["rows"], receipt["stored"], receipt["rejected"]) == (3, 2, 1)
    assert stored() == STORED | {"old": {}}


def test_two_names_that_lead_to_one_slug_are_never_mixed(send):
    receipt = send(f"time,asset,pressure\n{AT},p1.1,1\n{AT},p11,2\n").json()
    values = [signals["pressure"][AT] for signals in stored().values()]
    assert values[0] == 1 and len(values) + len(receipt["refused"]) == 2


def test_each_asset_is_read_with_its_own_options(send):
    Asset.objects.create(slug="tokyo", name="Tokyo", read_options={"timezone": "Asia/Tokyo", "ignore": ["spare"]})
    send("time,asset,pressure,spare\n2024-05-01 09:00,tokyo,1,2\n2024-05-01 00:00,london,3,4\n")
    assert stored() == {"tokyo": {"pressure": {AT: 1}}, "london": {"pressure": {AT: 3}, "spare": {AT: 4}}}


def test_a_batch_without_an_asset_column_is_refused(send):
    answer = send(f"time,pressure\n{AT},8.1\n")
    assert answer.status_code == 400 and "“asset”" in answer.json()["detail"]


def test_a_database_that_fails_halfway_asks_for_the_batch_again(send, monkeypatch):
    receive = feeds.Intake.receive

    def fail_at_the_second(intake, name, *rest):
        if name == "pump-2":
            raise OperationalError("database is locked")
        receive(intake, name, *rest)

    with monkeypatch.context() as patch:
        patch.setattr(feeds.Intake, "receive", fail_at_the_second)
        assert send(CSV).status_code == 503
    receipt = send(CSV).json()
    assert (receipt["stored"], receipt["repeated"], stored()) == (1, 1, STORED)
