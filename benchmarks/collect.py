"""MQTT readings through a real Mosquitto and `sentinel collect` into a real `sentinel serve`: are any lost?

Each simulated asset has 25 signals. Every reading is a QoS 1 message of its own, with its time, and they are spread
evenly. Mosquitto has its default limits, so it drops what the collector does not take in time. At the end each stored
time and value is compared with what was published. The assets are new, and too young to be trained or scored.
"""

import argparse
import os
import socket
import struct
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from threading import Thread

import numpy as np

from monitoring import codec
from monitoring.engine.frame import merge
from tests.collect.servers import Collector, Mosquitto, Plant
from tests.sites import children

SIGNALS = 25
TICK = 0.01  # seconds between two bursts of the publisher
DRAIN = 120  # seconds to wait for the site after the last message
CONNECT = b"\x10\x11\x00\x04MQTT\x04\x02\x00\x00\x00\x05bench"  # MQTT 3.1.1, a clean session, no keep-alive


class Publisher:
    """Writes the packets itself, since paho would take as much of the machine as the collector does."""

    def __init__(self, port: int, assets: int, rate: int, seconds: int) -> None:
        self.port, self.rate, self.seconds = port, rate, seconds
        self.topics = [f"plant/m{asset}/s{signal}".encode() for asset in range(assets) for signal in range(SIGNALS)]
        self.rounds = rate * seconds // len(self.topics)
        self.total, self.start = self.rounds * len(self.topics), time.time_ns() // 1000

    def time_of(self, round_number):
        return self.start + round_number * len(self.topics) * 1_000_000 // self.rate

    def packet(self, number: int) -> bytes:
        round_number, position = divmod(number, len(self.topics))
        topic, payload = self.topics[position], b'{"time": %d, "value": %d.25}' % (self.time_of(round_number), number)
        header = struct.pack("!BBH", 0x32, 4 + len(topic) + len(payload), len(topic))
        return header + topic + struct.pack("!H", number % 65535 + 1) + payload

    def run(self) -> float:
        """Returns the seconds until the broker had acknowledged everything."""
        with socket.create_connection(("127.0.0.1", self.port), timeout=60) as broker:
            broker.sendall(CONNECT)
            answers = Thread(target=broker.makefile("rb").read, args=(4 + 4 * self.total,))
            answers.start()
            began, sent = time.perf_counter(), 0
            while sent < self.total:
                if (elapsed := time.perf_counter() - began) > self.seconds + DRAIN:
                    raise SystemExit("The broker cannot take this rate.")
                due = min(self.total, sent + self.rate, int(elapsed * self.rate))
                broker.sendall(b"".join(map(self.packet, range(sent, due))))
                sent = due
                time.sleep(TICK)
            answers.join()
        return time.perf_counter() - began


def compare(site: Plant, publisher: Publisher, assets: int) -> tuple[int, int]:
    """How many readings are stored as they were published, and how many others there are."""
    query = "SELECT data FROM monitoring_readingchunk JOIN monitoring_asset a ON a.id = asset_id WHERE slug = ?"
    right = stored = 0
    for asset in range(assets):
        frame = merge([codec.decode(data) for [data] in site.query(query, f"m{asset}")])
        for name, values in frame.columns.items():
            rounds, positions = np.divmod(np.nan_to_num(values - 0.25, nan=-1).astype(int), len(publisher.topics))
            own = positions == asset * SIGNALS + int(name[1:])
            right += int((own & (publisher.time_of(rounds) == frame.times)).sum())
            stored += int((~np.isnan(values)).sum())
    return right, stored - right


def cpu_seconds(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def peak_megabytes(pid: int) -> float:
    return int(Path(f"/proc/{pid}/status").read_text().split("VmHWM:")[1].split()[0]) / 1000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rate", type=int, default=5000, help="readings a second")
    parser.add_argument("--seconds", type=int, default=600)
    parser.add_argument("--assets", type=int, default=200)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary, ExitStack() as stack:
        folder = Path(temporary)
        stack.callback((site := Plant(folder / "site")).stop)
        stack.callback((collector := Collector(folder, site.url, site.add_user("gateway", "feed").token)).kill)
        stack.callback((broker := Mosquitto(folder, "allow_anonymous true")).kill)
        site.start()
        collector.configure(f'[[mqtt]]\nurl = "{broker.url}"\ntopic = "plant/{{asset}}/{{signal}}"', "5s").start()
        parts = {
            "collector": [collector.process.pid, *collector.sources()],
            "site": [site.server.pid, *children(site.server)],
            "Mosquitto": [broker.process.pid],
        }
        before = {name: sum(map(cpu_seconds, pids)) for name, pids in parts.items()}

        publisher = Publisher(broker.port, options.assets, options.rate, options.seconds)
        seconds, ended = publisher.run(), time.perf_counter()
        deadline = ended + DRAIN
        rows = "SELECT COUNT(*) FROM monitoring_asset WHERE readings >= ?"
        while site.query(rows, publisher.rounds) != [(options.assets,)] and time.perf_counter() < deadline:
            time.sleep(0.25)
        lag = time.perf_counter() - ended
        cpu = {name: sum(map(cpu_seconds, pids)) - before[name] for name, pids in parts.items()}
        memory = sum(map(peak_megabytes, parts["collector"]))
        collector.process.terminate()  # it sends what is left of the last round
        collector.process.wait(DRAIN)
        right, wrong = compare(site, publisher, options.assets)
        print(*[line for line in collector.log.splitlines() if " INFO " not in line][:20], sep="\n", file=sys.stderr)

    print(f"| {options.assets} assets, {seconds:.0f} s | |\n|---|--:|")
    print(f"| published | {publisher.total:,} ({publisher.total / seconds:,.0f} a second) |")
    print(f"| lost | {publisher.total - right:,} |")
    print(f"| doubled or changed | {wrong:,} |")
    print(f"| last reading stored after | {lag:.1f} s |\n| collector's peak memory | {memory:.0f} MB |")
    for name, used in cpu.items():
        print(f"| CPU, {name} | {used / seconds:.0%} of a core, {1e6 * used / publisher.total:.0f} µs a reading |")
    sys.exit(right != publisher.total or bool(wrong))


if __name__ == "__main__":
    main()
