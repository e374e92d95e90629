"""An MQTT broker. It keeps the collector's session, and a message is acknowledged only once it is in the spool."""

import secrets
import ssl
import time
import zlib
from collections import deque
from threading import Event
from typing import Annotated, Any, Literal, NamedTuple, Self

from paho.mqtt import client as paho
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode
from pydantic import model_validator

from monitoring.collect import log
from monitoring.collect.contract import LocalPath, Name, Source, ZoneName
from monitoring.collect.mqtt_messages import MessageReader
from monitoring.collect.readings import Reading
from monitoring.collect.spool import BATCH_READINGS, Spool
from monitoring.collect.urls import Url, url_with
from monitoring.engine.errors import Refusal

IN_FLIGHT = 60_000  # messages that the broker may send ahead; with one more batch, fewer than its 65,535 ids
SESSION_SECONDS = 7 * 24 * 3600  # how long the broker is asked to keep messages for a collector that is away
KEEPALIVE_SECONDS = 30


class Mqtt(Source):
    url: Annotated[Url, url_with("mqtt", "mqtts")]
    topic: str
    asset: Name | None = None
    timezone: ZoneName = "UTC"
    zero_is_good: bool | None = None
    version: Literal["5", "3.1.1"] = "5"
    client_id: Name | None = None
    ca_file: LocalPath | None = None
    cert_file: LocalPath | None = None
    key_file: LocalPath | None = None

    @model_validator(mode="after")
    def _can_be_used(self) -> Self:
        self.reader()
        if self.url.parts.scheme == "mqtt" and (self.ca_file or self.cert_file):
            raise Refusal("Certificates need a url that starts with mqtts://.")
        return self

    @property
    def label(self) -> str:
        return f"{self.url} {self.topic}"

    def reader(self) -> MessageReader:
        return MessageReader(self.topic, self.asset, self.timezone, self.zero_is_good)

    def run(self, spool: Spool, stop: Event) -> None:
        connection = Connection(self, spool)
        try:
            while not stop.is_set():
                connection.receive()
        finally:
            connection.client.disconnect()


class MqttMessage(NamedTuple):
    """Paho's own carries some hundred objects, and a batch of those would keep the garbage collector busy."""

    topic: str
    payload: bytes
    mid: int
    qos: int
    dup: bool
    retain: bool


class Connection:
    def __init__(self, source: Mqtt, spool: Spool) -> None:
        self.source, self.spool, self.reader = source, spool, source.reader()
        bookmarks = spool.bookmarks()
        client_id = bookmarks.pop("client id", None) or f"sentinel{secrets.token_hex(7)}"
        spool.add([], {"client id": client_id})
        self.recent = RecentMessages(bookmarks)
        self.messages: list[MqttMessage] = []
        self.last_arrival = 0
        self._connect(source.client_id or client_id)

    def receive(self) -> None:
        """Spool all that has arrived in one commit, without waiting for more: a broker may allow only 20 in flight."""
        failure = self.client.loop(timeout=0.2)
        count = 0
        while not failure and count < len(self.messages) < BATCH_READINGS:
            count = len(self.messages)
            failure = self.client.loop_read()
        if self.messages:
            self._spool_and_acknowledge()
        if failure:
            raise ConnectionError(paho.error_string(failure))

    def _spool_and_acknowledge(self) -> None:
        messages, self.messages = self.messages, []
        fresh = [message for message in messages if not self.recent.is_repeat(message)]
        self.spool.add(self._readings(fresh), self.recent.remember(fresh))
        for message in messages:
            self.client.ack(message.mid, message.qos)

    def _readings(self, messages: list[MqttMessage]) -> list[Reading]:
        readings = []
        for message in messages:
            self.last_arrival = max(time.time_ns() // 1000, self.last_arrival + 1)  # or one would replace another
            arrival = None if message.retain else self.last_arrival  # a retained message may be of any age
            try:
                readings += self.reader.read(message.topic, message.payload, arrival)
            except Refusal as refusal:
                line = f"{message.topic} {message.payload[:10_000]!r}\n".encode()
                self.spool.set_aside.append(f"{self.source.label}.txt", line, f"{message.topic[:200]}: {refusal}")
        return readings

    def _connect(self, client_id: str) -> None:
        source, url = self.source, self.source.url
        session: dict[str, Any] = {}
        if source.version == "5":
            self.client = paho.Client(CallbackAPIVersion.VERSION2, client_id, protocol=paho.MQTTv5, manual_ack=True)
            properties = Properties(PacketTypes.CONNECT)
            properties.SessionExpiryInterval, properties.ReceiveMaximum = SESSION_SECONDS, IN_FLIGHT
            session = {"clean_start": False, "properties": properties}
        else:
            self.client = paho.Client(CallbackAPIVersion.VERSION2, client_id, clean_session=False, manual_ack=True)
        self.client.on_connect, self.client.on_subscribe = self._on_connect, self._on_subscribe
        self.client.on_message = self._on_message
        if url.user:
            self.client.username_pw_set(url.user, url.password)
        if secure := url.parts.scheme == "mqtts":
            context = ssl.create_default_context(cafile=source.ca_file)
            if source.cert_file:
                context.load_cert_chain(source.cert_file, source.key_file)
            self.client.tls_set_context(context)
        port = url.parts.port or (8883 if secure else 1883)
        self.client.connect(url.parts.hostname or "", port, KEEPALIVE_SECONDS, **session)

    def _on_connect(self, client: paho.Client, _: Any, flags: paho.ConnectFlags, reason: ReasonCode, __: Any) -> None:
        if reason.is_failure:
            raise ConnectionError(f"The broker refuses the connection: {reason}.")
        if not flags.session_present and (forgotten := self.recent.forget()):
            log.warn(self.source.label, "The broker has not kept the session, nor any messages that waited in it.")
            self.spool.add([], forgotten)
        client.subscribe(self.reader.topic_filter, qos=1)

    def _on_message(self, _: paho.Client, __: Any, sent: paho.MQTTMessage) -> None:
        self.messages.append(MqttMessage(sent.topic, bytes(sent.payload), sent.mid, sent.qos, sent.dup, sent.retain))

    def _on_subscribe(self, _: paho.Client, __: Any, ___: int, reasons: list[ReasonCode], ____: Any) -> None:
        if reasons[0].is_failure:
            raise ConnectionError(f"The broker refuses the subscription: {reasons[0]}.")
        log.logger.info("Reading %s", self.source.label)


class RecentMessages:
    """The messages in the spool whose acknowledgement the broker may have missed, a bookmark for each commit.

    It sends those again, with the same id and marked as duplicates. One without a time would be stamped a second time.
    """

    def __init__(self, bookmarks: dict[str, list[int]]) -> None:
        commits = sorted((int(name), fingerprints) for name, fingerprints in bookmarks.items())
        self.expected = {fingerprint for _, fingerprints in commits for fingerprint in fingerprints}
        self.sizes = deque((number, len(fingerprints)) for number, fingerprints in commits)
        self.count = sum(size for _, size in self.sizes)

    def is_repeat(self, message: MqttMessage) -> bool:
        return message.dup and _fingerprint(message) in self.expected

    def remember(self, messages: list[MqttMessage]) -> dict[str, list[int] | None]:
        """Returns the changes to the bookmarks."""
        if not (fingerprints := [_fingerprint(message) for message in messages if message.qos]):
            return {}
        number = self.sizes[-1][0] + 1 if self.sizes else 0
        changes: dict[str, list[int] | None] = {str(number): fingerprints}
        self.sizes.append((number, len(fingerprints)))
        self.count += len(fingerprints)
        while self.count - self.sizes[0][1] >= IN_FLIGHT:
            oldest, size = self.sizes.popleft()
            self.count -= size
            changes[str(oldest)] = None
        return changes

    def forget(self) -> dict[str, None]:
        changes = dict.fromkeys(str(number) for number, _ in self.sizes)
        self.expected, self.sizes, self.count = set(), deque(), 0
        return changes


def _fingerprint(message: MqttMessage) -> int:
    return message.mid << 32 | zlib.crc32(message.topic.encode() + message.payload)
