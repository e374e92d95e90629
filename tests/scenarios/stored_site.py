"""Makes the stored site that every later version must open: `python -m tests.scenarios.stored_site`.

Run it once for a release that changes the schema or a stored format, and keep the earlier files.
"""

import lzma
import os
import tempfile
import tomllib
from pathlib import Path

import django

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "tests.settings")
django.setup()

from tests import plants  # noqa: E402
from tests.sites import MANAGE, Site  # noqa: E402

FOLDER = Path(__file__).parent / "sites"
DETECTORS = ("assm", "iforest")
READINGS = plants.readings().to_pandas()[4::5]
TAGS = "signal,kind,high_limit,formula\nvalve,driver,,\ncurrent,,50,\npower,,,current * 0.4\n"
LOADED, FED = 700, 840  # rows; the first fault lies between them


def fill(site):
    READINGS[:LOADED].to_csv(file := site.folder.with_suffix(".csv"))
    (tags := site.folder.with_suffix(".tags.csv")).write_text(TAGS)
    api = site.add_user("admin", "admin")
    site.start()
    for name in DETECTORS:
        options = "--detector", name, "--window", "15min", "--train-until", "2024-05-03", "--signals", tags
        site.run("load", name, file, *options)
        api.feed(name, READINGS[LOADED:FED])
        api.caught_up(name)
        episode = api.get(f"episodes?asset={name}").json()["items"][0]
        for verdict in ("unclear", "confirmed"):
            api.post(
                f"episodes/{episode['id']}/labels", json={"label": verdict, "note": "Überdruck"}
            ).raise_for_status()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        site = Site(Path(folder) / "site")
        try:
            fill(site)
            site.run("backup", backup := Path(folder) / "backup")
        finally:
            site.stop()
        project = tomllib.loads(MANAGE.with_name("pyproject.toml").read_text())["project"]
        (FOLDER / f"{project['version']}.sqlite3.xz").write_bytes(lzma.compress(backup.read_bytes()))
