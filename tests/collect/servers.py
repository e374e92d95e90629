"""A real site, collector, Mosquitto and OPC UA server, each a process on 127.0.0.1 that can be killed."""

import json
import os
import shutil
import socket
import subprocess
import sys
from contextlib import suppress
from itertools import count
from pathlib import Path

import numpy as np
from paho.mqtt import client as paho

from monitoring import codec
from monitoring.engine.frame import merge
from monitoring.engine.times import iso
from tests.services import program
from tests.sites import Site, all_ended, children, eventually, free_port


def listens(port):
    with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
        return True


class Plant(Site):
    """A site that tests share, each with assets of its own."""

    names = count()

    def new_name(self):
        return f"pump-{next(self.names)}"

    def fed_at(self, slug):
        return self.query("SELECT fed_at FROM monitoring_asset WHERE slug = ?", slug)

    def readings(self, slug):
        """By signal and time, straight from the database, which can be read while the site is down."""
        query = """SELECT chunk.data FROM monitoring_readingchunk chunk
            JOIN monitoring_asset asset ON asset.id = chunk.asset_id
            JOIN monitoring_import source ON source.id = chunk.source_id
            WHERE asset.slug = ? ORDER BY source.sequence, chunk.id"""
        frame = merge([codec.decode(data) for [data] in self.query(query, slug)])
        return {
            name: {iso(time): value for time, value in zip(frame.times, values, strict=True) if not np.isnan(value)}
            for name, values in frame.columns.items()
        }

    def values(self, slug, signal):
        return list(self.readings(slug).get(signal, {}).values())

    def comes_to_hold(self, slug, expected):
        try:
            eventually(lambda: self.readings(slug) == expected, 40)
        except AssertionError:
            assert self.readings(slug) == expected


class Server:
    process = None

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.communicate()
            self.process = None


class Collector(Server):
    def __init__(self, folder, url, token):
        self.file, self.log_file, self.spool = folder / "plant.toml", folder / "collect.log", folder / "plant.spool"
        self.url = url
        self.env = {name: value for name, value in os.environ.items() if name != "DJANGO_SETTINGS_MODULE"}
        self.env |= {"SENTINEL_TOKEN": token, "SENTINEL_DATA_DIR": str(folder / "no-site")}

    def configure(self, sources, interval="200ms"):
        self.file.write_text(f'url = "{self.url}"\ninterval = "{interval}"\n{sources}')
        return self

    def start(self, until="Reading "):
        with self.log_file.open("w") as log:
            command = [sys.executable, "-m", "sentinel", "collect", self.file]
            self.process = subprocess.Popen(command, env=self.env, stdout=log, stderr=log)
        self.says(until)
        return self

    def sources(self):
        """The ids of their processes."""
        return children(self.process, "spawn_main")

    def kill(self):
        started = children(self.process) if self.process else set()
        super().kill()
        eventually(lambda: all_ended(started), 30)

    def says(self, words):
        eventually(lambda: words in self.log or self.process.poll() is not None, 60)
        assert words in self.log, self.log

    @property
    def log(self):
        return self.log_file.read_text()

    def set_aside(self):
        return {path.name: path.read_text(errors="replace") for path in self.spool.glob("set-aside/*")}


class Mosquitto(Server):
    """With its default limits, unless `settings` say otherwise."""

    def __init__(self, folder, settings="allow_anonymous true"):
        self.port, self.file = free_port(), folder / "mosquitto.conf"
        self.url = f"mqtt://127.0.0.1:{self.port}"
        # As root it would change to a user who cannot enter the folder.
        self.file.write_text(f"user root\nlistener {self.port} 127.0.0.1\npersistence_location {folder}/\n{settings}\n")
        self.start()

    def start(self):
        mosquitto = shutil.which("/usr/sbin/mosquitto") or program("mosquitto")
        self.process = subprocess.Popen([mosquitto, "-c", self.file], stderr=subprocess.DEVNULL)
        eventually(lambda: listens(self.port), 30)

    def publish(self, messages, retain=False):
        """(topic, payload) pairs, until the broker has acknowledged them all."""
        client = paho.Client(paho.CallbackAPIVersion.VERSION2)
        client.connect("127.0.0.1", self.port)
        client.loop_start()
        sent = [
            client.publish(topic, json.dumps(payload) if isinstance(payload, dict) else payload, 1, retain)
            for topic, payload in messages
        ]
        for message in sent:
            message.wait_for_publish(30)
        client.disconnect()
        client.loop_stop()


class OpcUaServer(Server):
    """Runs `opcua_server.py`."""

    def __init__(self, *certificate_and_key):
        self.port, self.arguments = free_port(), certificate_and_key
        self.url = f"opc.tcp://127.0.0.1:{self.port}"
        self.start()

    def start(self):
        command = [sys.executable, Path(__file__).with_name("opcua_server.py"), self.url, *self.arguments]
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        assert self.process.stdout.readline() == "ready\n"

    def write(self, node, value, time, status="Good"):
        print(json.dumps([node, value, time, status]), file=self.process.stdin, flush=True)
        assert self.process.stdout.readline() == "written\n"
