"""The manual's recipes, read from its pages. Only the paths and ports in them are replaced."""

import configparser
import gzip
import json
import os
import re
import shlex
import subprocess
import sys
import sysconfig
import tomllib
import venv
from pathlib import Path

import pytest

from monitoring.engine.times import parse_duration
from monitoring.models import ReadingChunk
from tests import plants
from tests.services import certificate, program
from tests.sites import Api, eventually, free_port

ROOT = Path(__file__).parents[2]
NAME = "sentinel.example.com"
# The tests' own Python may lie in root's home, so this user may read anything. It may write only what is its own.
MAY_READ = "--inh-caps=+dac_read_search --ambient-caps=+dac_read_search"
AS_NOBODY = f"setpriv --reuid=nobody --regid=nogroup --clear-groups {MAY_READ}"


def recipes(page, language, replacements):
    text = (ROOT / "docs/reference" / page).read_text(encoding="utf-8")
    for old, new in replacements.items():
        text = text.replace(old, str(new))
    return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)


def install(prefix):
    """The wheel, in a virtual environment that borrows the dependencies of the tests' own."""
    venv.create(prefix, symlinks=True)
    packages = Path(sysconfig.get_path("purelib", vars={"base": prefix}))
    borrowed = [path for path in sys.path if Path(path).name == "site-packages"]
    (packages / "borrowed.pth").write_text("\n".join(borrowed))
    options = ["-q", "--no-deps", "--no-build-isolation", "--ignore-installed"]
    subprocess.run([prefix / "bin/python", "-m", "pip", "install", *options, ROOT], check=True)


def test_the_service_runs_as_a_user_with_no_home_on_an_install_that_it_cannot_change(new_site, tmp_path, monkeypatch):
    if os.geteuid() != 0:
        pytest.skip("the recipe needs root")
    prefix, data = tmp_path / "opt", tmp_path / "var"
    places = {
        "/opt/sentinel": prefix,
        "/var/lib/sentinel": data,
        "-o sentinel": "-o nobody",
        "-g sentinel": "-g nogroup",
    }
    set_up, commands = recipes("deployment.md", "sh", places | {"sudo -u sentinel": AS_NOBODY})
    (unit := configparser.ConfigParser()).read_string(*recipes("deployment.md", "ini", places))
    install(prefix)
    subprocess.run(["sh", "-ec", set_up[set_up.index("install -d") :]], check=True)

    monkeypatch.chdir("/")
    executable, serve = shlex.split(unit["Service"]["ExecStart"])
    site = new_site(untouched=True, command=[*AS_NOBODY.split(), executable])
    site.env = {"PATH": os.environ["PATH"], "HOME": "/nonexistent"}
    add_admin, back_up = commands.splitlines()
    token = subprocess.check_output([*add_admin.split(), "--token"], env=site.env, text=True).strip()
    api = Api(site.url, token)
    site.spawn(serve, "--port", site.port)
    eventually(lambda: api.feed("pump", plants.readings().to_pandas()).ok)
    eventually(lambda: api.get("assets/pump").json()["monitor_version"])  # the default detector, which is compiled
    assert api.caught_up("pump")["readings"] == len(plants.readings())

    subprocess.run(back_up.split(), env=site.env, check=True)
    assert "Assets: 1." in new_site().run("restore", data / "site.backup").stdout


@pytest.fixture
def behind_nginx(new_site, tmp_path):
    """A site behind the manual's nginx, and the curl options that reach it there."""
    port, (public, key) = free_port(), certificate(tmp_path, NAME)
    site = new_site(SENTINEL_URL=f"https://{NAME}:{port}")
    places = {"listen 443": f"listen 127.0.0.1:{port}", "http://127.0.0.1:8000": site.url}
    files = {"/etc/ssl/sentinel.crt": public, "/etc/ssl/sentinel.key": key}
    [server] = recipes("deployment.md", "nginx", places | files)
    folders = "".join(f"{kind}_temp_path {kind};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    process = "daemon off; master_process off; pid nginx.pid; events {}"
    (tmp_path / "nginx.conf").write_text(f"{process} http {{ access_log off; {folders} {server} }}")
    site.processes.append(subprocess.Popen([program("nginx"), "-p", tmp_path, "-c", "nginx.conf", "-e", "stderr"]))
    return site.start("--web-only"), f"--cacert {public} --resolve {NAME}:{port}:127.0.0.1 https://{NAME}:{port}"


def test_behind_tls_the_curl_stores_its_readings_or_fails(behind_nginx):
    site, through_nginx = behind_nginx
    api = site.add_user("admin", "admin")
    env = {"PATH": os.environ["PATH"], "SENTINEL_TOKEN": api.token}

    def curl(address, slug):
        [script] = [
            each
            for each in recipes("api.md", "sh", {"http://127.0.0.1:8000": address, "pump-1": slug})
            if each.startswith("curl")
        ]
        return subprocess.run(["sh", "-c", script], env=env, capture_output=True, text=True)

    assert curl(site.url, "local").returncode == curl(through_nginx, "remote").returncode == 0
    unencrypted = curl(f"-H 'Host: {NAME}' {site.url}", "unencrypted")
    assert unencrypted.returncode and f"https://{NAME}" in unencrypted.stdout
    python, _ = recipes("api.md", "python", {"http://127.0.0.1:8000": site.url})
    subprocess.run([sys.executable, "-c", python], env=env, check=True)
    stored = {asset["slug"]: asset["readings"] for asset in api.get("assets").json()["items"]}
    assert stored == {"local": 2, "remote": 2, "pump-1": 1}


def test_a_burst_sent_as_the_telegraf_recipe_has_it_is_stored_whole(client, feed, bearer):
    """Telegraf is imitated: its JSON serializer cuts each time down to `json_timestamp_units`."""
    config = tomllib.loads("".join(recipes("api.md", "toml", {"http://127.0.0.1:8000": ""})))
    [output], [mqtt] = config["outputs"]["http"], config["inputs"]["mqtt_consumer"]
    assert mqtt["max_undelivered_messages"] == config["agent"]["metric_buffer_limit"]
    assert not mqtt.get("persistent_session")
    unit = parse_duration(output["json_timestamp_units"])
    metrics = [
        {
            "name": "mqtt_consumer",
            "tags": {"topic": "plant/pump-1/pressure", "asset": "pump-1", "signal": "pressure"},
            "fields": {"value": number},
            "timestamp": (plants.START + 20_000 * number) // unit,
        }
        for number in range(1000)
    ]
    body, headers = gzip.compress(json.dumps({"metrics": metrics}).encode()), {"Content-Encoding": "gzip"}
    client.post(output["url"], body, output["headers"]["Content-Type"], headers=headers | bearer(feed))
    assert list(ReadingChunk.objects.frame()["pressure"]) == list(range(1000))
