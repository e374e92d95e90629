"""Posting the spools to the site. A batch leaves its spool only once the site has accounted for it."""

import gzip
import time
from collections.abc import Sequence
from threading import Event
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import requests

from monitoring.collect import log, readings
from monitoring.collect.spool import Batch, Spool
from monitoring.collect.urls import Url
from monitoring.readers import limits

REQUEST_BYTES = limits.BODY_BYTES // 2  # leaves room for the batch that crosses it
TIMEOUT = 10, 300  # seconds to connect, and to be answered
SUMMARY_SECONDS = 60


class NotTaken(Exception):
    """The site has not accounted for a request, which must be sent again."""


class SpoolSender:
    def __init__(self, site: Url, token: str, spools: Sequence[Spool]) -> None:
        self.url, self.token, self.spools = f"{str(site).rstrip('/')}/api/v1/readings", token, spools
        self.session = requests.Session()
        self.session.auth = self._sign  # as a header, a .netrc file would replace it
        self.request_bytes = REQUEST_BYTES
        self.stored, self.summary_due = 0, 0.0

    def run(self, interval: float, stop: Event) -> None:
        while not stop.is_set():
            if not self.send():
                stop.wait(interval)
        self.send()

    def send(self) -> bool:
        """One request for each spool, so that no backlog holds up another source. Returns whether a backlog is left."""
        backlog = False
        for spool in self.spools:
            try:
                backlog |= self._send_oldest(spool)
            except (NotTaken, requests.RequestException) as error:
                log.warn("The site takes no readings, so they wait in the spool", str(error))
                self.summary_due = 0.0
        return backlog

    def _send_oldest(self, spool: Spool) -> bool:
        if not (waiting := spool.oldest(self.request_bytes)):
            return False
        batches, lines, table = _first_request(waiting)
        answer = self.session.post(
            self.url,
            data=gzip.compress(readings.HEADER + lines, compresslevel=1),
            headers={"Content-Type": "text/csv; charset=utf-8", "Content-Encoding": "gzip"},
            timeout=TIMEOUT,
            allow_redirects=False,  # it would be followed as a GET
        )
        if answer.status_code == 413 and len(batches) > 1:  # a proxy may take less than the site does
            self.request_bytes = min(self.request_bytes, len(lines)) // 2
            return True
        self._account(_receipt(answer), table, spool)
        spool.remove_through(batches[-1])
        return len(batches) < len(waiting) or len(lines) >= self.request_bytes

    def _account(self, receipt: dict[str, Any], table: pa.Table, spool: Spool) -> None:
        for asset, reason in receipt["refused"].items():
            refused = readings.lines_of(table.filter(pc.field("asset") == asset))
            spool.set_aside.append(f"refused-{asset}.csv", refused, reason, readings.HEADER)
        for asset, own in [*receipt["assets"].items(), ("no asset", receipt["unassigned"])]:
            if own["rejected"]:
                reasons = [rejection["reason"] for rejection in own["rejections"]] + own["notes"]
                log.warn(f"The site rejected readings of {asset}", f"{own['rejected']:,} rows. {' '.join(reasons[:1])}")
        self.stored += receipt["stored"]
        if time.monotonic() >= self.summary_due:
            log.logger.info("The site has stored %s readings since the collector started.", f"{self.stored:,}")
            self.summary_due = time.monotonic() + SUMMARY_SECONDS

    def _sign(self, request: requests.PreparedRequest) -> requests.PreparedRequest:
        request.headers["Authorization"] = f"Bearer {self.token}"
        return request


def _first_request(batches: list[Batch]) -> tuple[list[Batch], bytes, pa.Table]:
    """As many of the batches as the site will read at once, with their lines and their table."""
    lines = b"".join(batch.lines for batch in batches)
    table = readings.to_table(lines)
    if len(batches) > 1 and len(table["asset"].unique()) > limits.ASSETS:
        return _first_request(batches[: len(batches) // 2])
    return batches, lines, table


def _receipt(answer: requests.Response) -> dict[str, Any]:
    is_json = answer.headers.get("Content-Type", "").startswith("application/json")
    content = answer.json() if is_json else {}
    if answer.status_code == 200 and "refused" in content:
        return content
    if answer.is_redirect:
        raise NotTaken(f"It redirects to {Url(answer.headers['Location'])}. Correct the url.")
    if answer.status_code in (401, 403):
        raise NotTaken(f"It answers {answer.status_code}. SENTINEL_TOKEN must be the token of a feed or an admin.")
    raise NotTaken(
        f"It answers {answer.status_code}. {content.get('detail', 'Check the url, and the log of the site.')}"
    )
