"""Real sites for tests: `sentinel serve` and its workers, as processes on a free port."""

import os
import shutil
import socket
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, suppress
from pathlib import Path

import pytest
import requests

MANAGE = Path(__file__).parent.parent / "manage.py"
PASSWORD = "correct horse battery"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def eventually(condition, seconds=120):
    """Wait for a true result, and return it. A server that is not there yet counts as false."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with suppress(requests.RequestException):
            if result := condition():
                return result
        time.sleep(0.1)
    raise AssertionError(f"Still false after {seconds} s")


def processes():
    """Those that are alive, as (id, parent's id, command line)."""
    table = subprocess.check_output(["ps", "-A", "-ww", "-o", "pid=,ppid=,state=,args="], text=True)
    rows = (line.split(maxsplit=3) for line in table.splitlines())
    return [(int(pid), int(parent), command) for pid, parent, state, command in rows if state[0] != "Z"]


def children(process, naming=""):
    return {pid for pid, parent, command in processes() if parent == process.pid and naming in command}


def all_ended(pids):
    return pids.isdisjoint(pid for pid, *_ in processes())


class Site:
    def __init__(self, folder, command=(sys.executable, MANAGE), **env):
        self.folder, self.command, self.port = folder, command, free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        dropped = ("DJANGO_SETTINGS_MODULE", "DJANGO_ALLOW_ASYNC_UNSAFE", "DATABASE_URL", "REDIS_URL")
        self.env = {name: value for name, value in os.environ.items() if name not in dropped}
        self.env |= {"SENTINEL_DATA_DIR": str(folder), **env}
        self.log = folder.with_suffix(".log")
        self.processes = []

    def run(self, *args, check=True, input=""):
        """Run a command to its end."""
        command = [*self.command, *map(str, args)]
        done = subprocess.run(command, env=self.env, input=input, capture_output=True, text=True, timeout=300)
        assert "Traceback" not in done.stderr, done.stderr
        assert done.returncode == 0 or not check, done.stderr
        return done

    def query(self, statement, *parameters):
        with closing(sqlite3.connect(self.folder / "sentinel.sqlite3", timeout=30, isolation_level=None)) as database:
            return database.execute(statement, parameters).fetchall()

    def python(self, code):
        """Run code on the site, with its models imported. Returns what it prints."""
        return self.run("shell", "--verbosity", "0", "--command", code).stdout

    def spawn(self, *args):
        """Start a command, with its output in `log`."""
        with self.log.open("a") as log:
            command = [*self.command, *map(str, args)]
            process = subprocess.Popen(command, env=self.env, stdout=log, stderr=log)
        self.processes.append(process)
        return process

    def start(self, *options):
        self.server = self.spawn("serve", "--port", self.port, *options)
        eventually(lambda: self.server.poll() is not None or requests.get(f"{self.url}/healthz").ok)
        assert self.server.poll() is None, self.log.read_text()
        return self

    def stop(self):
        while self.processes:
            process = self.processes.pop()
            process.kill()
            process.wait()

    def add_user(self, name, role):
        """One who signs in with PASSWORD. Returns a session that sends their API token."""
        token = self.run("adduser", name, "--role", role, "--password-stdin", "--token", input=PASSWORD).stdout
        return Api(self.url, token.strip())

    def sign_in(self, page, name, password=PASSWORD):
        page.goto(f"{self.url}/accounts/login/")
        page.fill("[name=username]", name)
        page.fill("[name=password]", password)
        with page.expect_navigation():
            page.press("[name=password]", "Enter")
        return page


class Api(requests.Session):
    """Takes paths below /api/v1/."""

    def __init__(self, url, token):
        super().__init__()
        self.url, self.token = url, token
        self.headers["Authorization"] = f"Bearer {token}"

    def request(self, method, path, **options):
        return super().request(method, f"{self.url}/api/v1/{path}", **{"timeout": 60} | options)

    def feed(self, slug, table):
        return self.post(f"assets/{slug}/readings", data=table.to_csv(), headers={"Content-Type": "text/csv"})

    def caught_up(self, slug):
        return eventually(lambda: (asset := self.get(f"assets/{slug}").json()).get("caught_up") and asset)


@pytest.fixture(scope="session")
def add_tables(tmp_path_factory):
    """Spares a new site on SQLite the seconds that its migrations take."""
    migrated = Site(tmp_path_factory.mktemp("migrated") / "site")
    migrated.run("migrate")

    def add_tables(site):
        if "DATABASE_URL" not in site.env and not site.folder.exists():
            shutil.copytree(migrated.folder, site.folder, ignore=shutil.ignore_patterns("secret_key"))
        return site

    return add_tables


@pytest.fixture
def new_site(tmp_path, add_tables):
    """Make sites that are not yet started. The first shares its data with the `sentinel` fixture."""
    sites = []

    def new_site(untouched=False, **env):
        sites.append(Site(tmp_path / f"site{len(sites) or ''}", **env))
        return sites[-1] if untouched else add_tables(sites[-1])

    yield new_site
    for site in sites:
        site.stop()
        if site.log.exists():
            print(site.log.read_text()[-10_000:])  # pytest shows it if the test failed


@pytest.fixture
def site(new_site):
    """A running site with no assets."""
    return new_site().start()
