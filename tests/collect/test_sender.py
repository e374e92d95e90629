import logging
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

import pytest
import requests

from monitoring.collect import log
from monitoring.collect.readings import Reading
from monitoring.collect.sender import SpoolSender
from monitoring.collect.spool import Spool
from monitoring.collect.urls import Url
from monitoring.engine.frame import BAD
from monitoring.engine.times import SECOND, iso
from tests.plants import START


@pytest.fixture
def spool(tmp_path, caplog, monkeypatch):
    caplog.set_level(logging.INFO)
    monkeypatch.setattr(log, "_warned", {})
    return Spool(tmp_path / "spool.sqlite3")


def drain(spool, url, token):
    sender = SpoolSender(Url(url), token, [spool])
    while sender.send():
        pass


@pytest.fixture
def proxy(plant):
    """Answers as it is told to, and otherwise passes the request on to the site."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            status, headers, content = server.answer(body) or self.passed_on(body)
            self.send_response(status)
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(content)

        def passed_on(self, body):
            answer = requests.post(plant.url + self.path, body, headers=self.headers)
            return answer.status_code, {"Content-Type": "application/json"}, answer.content

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.url = f"http://127.0.0.1:{server.server_port}"
        Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize("name", ["a;b;c;d;e", 'say "x", y', "1001", "1.5", "Température", "2024-05-01", "value", "#1"])
@pytest.mark.parametrize("value", [0.1 + 0.2, BAD])
def test_any_name_and_value_arrive_as_they_left(plant, pump, spool, name, value):
    spool.add([Reading(pump, START + 1, name, value)], {})
    drain(spool, plant.url, plant.token)
    assert plant.readings(pump) == {name: {iso(START + 1): value}}


def test_a_backlog_of_signals_on_their_own_clocks_is_sent_in_parts_that_the_site_takes(plant, pump, spool):
    spool.add((Reading(pump, START + n, f"s{n % 1500}", n) for n in range(14_000)), {})
    drain(spool, plant.url, plant.token)
    assert plant.query("SELECT readings FROM monitoring_asset WHERE slug = ?", pump) == [(14_000,)]


def test_a_refused_asset_is_set_aside_in_a_form_that_can_be_sent_again(plant, pump, spool):
    retired = plant.new_name()
    spool.add([Reading(retired, START, "bar", 1)], {})
    drain(spool, plant.url, plant.token)
    plant.query("UPDATE monitoring_asset SET retired_at = created_at WHERE slug = ?", retired)
    spool.add([Reading(name, START + SECOND, "bar", 2) for name in (retired, pump)], {})
    drain(spool, plant.url, plant.token)
    assert spool.is_empty() and plant.values(pump, "bar") == [2]
    assert "is retired" in (spool.set_aside.folder / f"refused-{retired}.csv.reason.txt").read_text()

    plant.query("UPDATE monitoring_asset SET retired_at = NULL WHERE slug = ?", retired)
    kept = (spool.set_aside.folder / f"refused-{retired}.csv").read_bytes()
    headers = {"Authorization": f"Bearer {plant.token}", "Content-Type": "text/csv"}
    requests.post(f"{plant.url}/api/v1/readings", kept, headers=headers)
    assert plant.values(retired, "bar") == [1, 2]


def test_a_wrong_token_loses_nothing(plant, pump, spool, caplog):
    spool.add([Reading(pump, START, "bar", 1)], {})
    drain(spool, plant.url, "revoked")
    assert not spool.is_empty() and "SENTINEL_TOKEN" in caplog.text


@pytest.mark.parametrize(
    ("answer", "logged"),
    [
        ((200, {}, b"<h1>Sign in to the network</h1>"), "answers 200"),
        ((301, {"Location": "https://127.0.0.1/api/v1/readings"}, b""), "redirects to https://127.0.0.1"),
        ((400, {"Content-Type": "application/json"}, b'{"detail": "Add it to SENTINEL_HOSTS."}'), "SENTINEL_HOSTS"),
        ((502, {}, b""), "answers 502"),
    ],
)
def test_only_a_receipt_takes_readings_out_of_the_spool(plant, pump, spool, proxy, caplog, answer, logged):
    proxy.answer = lambda _: answer
    spool.add([Reading(pump, START, "bar", 1)], {})
    drain(spool, proxy.url, plant.token)
    assert not spool.is_empty() and logged in caplog.text


def test_a_proxy_with_a_low_limit_gets_smaller_requests(plant, pump, spool, proxy):
    proxy.answer = lambda body: (413, {}, b"") if len(body) > 30_000 else None
    spool.add((Reading(pump, START + n * SECOND, "bar", n) for n in range(10_000)), {})
    drain(spool, proxy.url, plant.token)
    assert plant.values(pump, "bar") == list(range(10_000))
