"""Installed outside the checkout. The dependencies are borrowed from the tests' own environment."""

import re
import subprocess
import sys
from pathlib import Path

import pytest
import requests

from tests import plants
from tests.sites import eventually

ROOT = Path(__file__).parents[2]


def pip(command, *args):
    subprocess.run([sys.executable, "-m", "pip", command, "-q", "--no-deps", "--no-build-isolation", *args], check=True)


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_copy_does_the_whole_job(new_site, tmp_path, monkeypatch, source):
    if source == "wheel":
        pip("wheel", "--wheel-dir", tmp_path, ROOT)
    elif not (ROOT / ".git").exists():
        pytest.skip("this is not a git checkout")
    pip("install", "--target", tmp_path / "installed", next(tmp_path.glob("*.whl"), f"git+{ROOT.as_uri()}"))
    monkeypatch.chdir(tmp_path)
    installed = tmp_path / "installed"
    site = new_site(untouched=True, command=[installed / "bin/sentinel"], PYTHONPATH=str(installed))
    assert site.python("from django.conf import settings; print(settings.ROOT)").startswith(str(tmp_path))

    api = site.add_user("admin", "admin")
    readings = plants.readings().to_pandas()
    readings[:3500].to_csv("pump.csv")
    site.run("load", "pump", "pump.csv", "--detector", "mad", "--train-until", "2024-05-03")
    site.start()
    api.feed("pump", readings[3500:])
    api.caught_up("pump")
    assert api.get("episodes").json()["count"] == len(plants.FAULTS)
    page = requests.get(f"{site.url}/accounts/login/").text
    files = [*re.findall(r'"(/static/[^"]+)"', page), "/static/plotly/plotly.min.js"]
    assert len(files) > 3 and all(requests.get(site.url + file).ok for file in files)


def test_run_py_loads_a_file_and_serves_it(new_site, tmp_path):
    if not (ROOT / ".venv/installed").exists():
        pytest.skip("run.py has not set up this checkout")
    site, file = new_site(), plants.write_csv(plants.readings(), tmp_path / "Pump 7.csv")
    api = site.add_user("viewer", "viewer")
    site.command = [sys.executable, ROOT / "run.py"]
    assert "no file" in site.run("absent.csv", check=False).stderr
    site.spawn(file, "--port", site.port, "--detector", "mad")
    assets = eventually(lambda: api.get("assets").json()["items"])
    assert [(asset["slug"], asset["monitor_version"]) for asset in assets] == [("pump-7", 1)]
