import gzip
from threading import Event

import pytest

from monitoring.collect import folder as folder_module
from monitoring.collect.folder import Folder, FolderWatch
from monitoring.collect.readings import HEADER as WIRE_HEADER
from monitoring.collect.readings import Reading, lines_of, to_lines, to_table
from monitoring.collect.spool import Spool
from monitoring.engine.frame import BAD
from monitoring.engine.times import MINUTE, iso
from tests.plants import START
from tests.sites import eventually

HEADER = "time,machine,bar\n"


def rows(numbers, machine="p1"):
    return "".join(f"{iso(START + n * MINUTE)},{machine},{n}.25\n" for n in numbers)


class Watched:
    """A folder, and a watch on it whose clock the test moves."""

    def __init__(self, tmp_path, monkeypatch):
        self.path, self.spool, self.now = tmp_path / "historian", Spool(tmp_path / "spool.sqlite3"), 0
        self.path.mkdir()
        monkeypatch.setattr(folder_module, "monotonic", lambda: self.now)
        self.restart()

    def restart(self, **keys):
        self.watch = FolderWatch(Folder(path=self.path, **keys or {"asset_column": "machine"}), self.spool)

    def append(self, content, name="day.csv"):
        with (self.path / name).open("ab") as file:
            file.write(content.encode() if isinstance(content, str) else content)

    def after(self, seconds):
        """The values that reach the spool in that time."""
        for _ in range(seconds):
            self.watch.poll(Event())
            self.now += 1
        if not (batches := self.spool.oldest(10**9)):
            return []
        self.spool.remove_through(batches[-1])
        return [float(value) for value in to_table(b"".join(batch.lines for batch in batches))["value"].to_pylist()]

    def set_aside(self):
        return {path.name: path.read_bytes() for path in self.spool.set_aside.folder.glob("*")}


@pytest.fixture
def watched(tmp_path, monkeypatch):
    return Watched(tmp_path, monkeypatch)


def test_a_file_is_read_once_it_has_settled_and_not_again_after_a_restart(watched):
    watched.append(HEADER + rows([0, 1]))
    watched.append(HEADER + rows([2]), "copying.csv.part")
    assert (watched.after(2), watched.after(2)) == ([], [0.25, 1.25])
    watched.restart()
    assert watched.after(60) == []


@pytest.mark.parametrize(("name", "pack"), [("day.csv", bytes), ("day.csv.gz", gzip.compress)])
def test_a_half_written_file_waits(watched, name, pack):
    content = pack((HEADER + rows([0, 1])).encode())
    watched.append(content[:-2], name)
    assert watched.after(20) == [] and not watched.set_aside()
    watched.append(content[-2:], name)
    assert watched.after(5) == [0.25, 1.25]


def test_a_file_that_lacks_its_last_line_end_is_read_in_the_end(watched):
    watched.append(HEADER + rows([0, 1]).strip())
    assert watched.after(31) == [0.25, 1.25]


def test_a_file_that_has_grown_gives_its_new_rows_and_one_that_was_corrected_gives_all(watched):
    watched.append(HEADER + rows([0, 1]))
    watched.after(5)
    watched.append(rows([2]))
    watched.restart()
    assert watched.after(5) == [2.25]
    (watched.path / "day.csv").write_text(HEADER + rows([0, 1, 2]).replace("0.25", "9"))
    assert watched.after(5) == [9, 1.25, 2.25]


def test_a_log_that_never_stops_growing_gives_its_whole_lines(watched):
    content, values = HEADER + rows(range(100)), []
    for start in range(0, len(content), 41):
        watched.append(content[start : start + 41])
        values += watched.after(1)
    assert len(values) > 50
    assert values + watched.after(5) == [n + 0.25 for n in range(100)]


def test_a_bad_file_is_set_aside_with_its_reason_and_read_once_an_option_settles_it(watched):
    doubtful = HEADER + "03/04/2024 07:00,p1,5\n"
    watched.append(doubtful)
    watched.append(HEADER + rows([0]), "good.csv")
    assert watched.after(31) == [0.25]
    assert watched.set_aside()["historian_day.csv"].decode() == doubtful == (watched.path / "day.csv").read_text()
    assert "day_first" in watched.set_aside()["historian_day.csv.reason.txt"].decode()
    watched.restart(asset_column="machine", day_first=True)
    assert watched.after(5) == [5] and not watched.set_aside()


def test_a_machine_that_cannot_be_read_holds_up_no_other_in_its_file(watched):
    watched.append(HEADER + rows([0]) + "2124-01-01T00:00:00Z,p2,1\n")
    assert (watched.after(5), watched.after(30)) == ([0.25], [])
    assert b"p2: " in watched.set_aside()["historian_day.csv.reason.txt"]


@pytest.mark.parametrize(
    ("keys", "header"),
    [({"asset": "p1"}, "bar"), ({"asset_per_file": True}, "bar"), ({"asset_pattern": "{asset}.{signal}"}, "p1.bar")],
)
def test_each_way_of_naming_the_asset_gives_the_same_readings(watched, keys, header):
    watched.restart(**keys, timezone="Europe/Berlin", time_column="when")
    watched.append(f"when,{header}\n2024-05-01 02:00,8\n", "p1.csv")
    watched.watch.poll(Event())
    watched.now += 5
    watched.watch.poll(Event())
    assert [batch.lines for batch in watched.spool.oldest(1)] == [b"p1,2024-05-01T00:00:00.000000Z,bar,8.0\n"]


def test_readings_that_the_site_refused_can_be_collected_from_a_folder(watched):
    watched.restart(asset_column="asset")
    lines = to_lines([Reading("p1", START, "bar", 1.5), Reading("p1", START + 1, "bar", BAD)])
    watched.append(WIRE_HEADER + lines_of(to_table(lines)))
    assert watched.after(5) == [1.5, BAD]


def test_files_reach_the_site_whole_though_the_collector_is_killed(plant, pump, collector, tmp_path):
    (folder := tmp_path / "historian").mkdir()
    for day in range(4):
        (folder / f"{day}.csv").write_text(HEADER + rows(range(500 * day, 500 * day + 500), pump))
    collector.configure('[[folder]]\npath = "historian"\nasset_column = "machine"\nsettle = "200ms"').start()
    eventually(lambda: "0.csv" in collector.log)
    collector.kill()
    (folder / "last.csv").write_text(f"{HEADER}{iso(START - MINUTE)},{pump},I/O Timeout\n")
    collector.start()
    readings = {iso(START + n * MINUTE): n + 0.25 for n in range(2000)} | {iso(START - MINUTE): BAD}
    plant.comes_to_hold(pump, {"bar": readings})
