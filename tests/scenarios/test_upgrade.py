import json
import lzma

import pytest

from tests import plants
from tests.scenarios.stored_site import DETECTORS, FED, FOLDER, READINGS

# Made by 0.1.0, through its pages: an asset with a promoted model, two verdicts and a candidate; one in a group with a
# severity cut of 45; one that waits for an admin to train it; and a destination that has been told of an episode.
LIVED_IN = "0.1.0-lived-in.sqlite3.xz"
STATE = """
import json
from monitoring.models import Asset, Episode, Group
from review.models import Destination
print(json.dumps({
    "episodes": list(Episode.objects.filter(withdrawn=False).order_by("pk")
        .values_list("pk", "severity", "muted", "end", "triage__verdict")),
    "cuts": [Group.objects.get().severity_cut, Asset.objects.get(slug="grouped").monitor.rules.severity_cut],
    "destinations": [
        [each.name, each.url, each.notifications.exclude(episode=None).count()]
        for each in Destination.objects.all()
    ],
    "waiting": list(Asset.objects.filter(awaits_person=True).values_list("slug", flat=True)),
}, default=str))
"""


def unpacked(name, path):
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(lzma.decompress((FOLDER / name).read_bytes()))
    return path


@pytest.mark.parametrize("stored", [path.name for path in sorted(FOLDER.iterdir()) if path.name != LIVED_IN])
def test_a_stored_site_opens_keeps_its_labels_and_scores_on(new_site, tmp_path, stored):
    site, restored = new_site(untouched=True), new_site()
    restored.run("restore", unpacked(stored, site.folder / "sentinel.sqlite3"))
    exported = map(json.loads, restored.run("export", "--format", "jsonl").stdout.splitlines())
    assert [(row["label"], row["note"]) for row in exported] == [("confirmed", "Überdruck")] * len(DETECTORS)

    api = site.add_user("admin", "admin")
    site.start()
    for name in DETECTORS:
        [labelled] = [each for each in api.get(f"episodes?asset={name}").json()["items"] if each["label"]]
        api.feed(name, READINGS[FED:])
        assert api.caught_up(name)["readings"] == len(READINGS)
        episodes = api.get(f"episodes?asset={name}").json()["items"]
        assert (labelled["id"], "confirmed") in [(each["id"], each["label"]) for each in episodes]
        assert any(each["start"] > labelled["end"] and each["top_signals"][0] == "temperature" for each in episodes)


@pytest.mark.parametrize("database", ["sqlite", "postgresql"])
def test_a_lived_in_site_opens_whole_and_moves_to_todays_detector_by_itself(new_site, tmp_path, request, database):
    if database == "sqlite":
        unpacked(LIVED_IN, (site := new_site(untouched=True)).folder / "sentinel.sqlite3")
    else:
        site = new_site(DATABASE_URL=request.getfixturevalue("postgres").new_database())
        site.run("restore", unpacked(LIVED_IN, tmp_path / "backup"))
    api = site.add_user("operator", "admin")
    before = json.loads(site.python(STATE))
    assert [round(severity) for _, severity, *_ in before["episodes"]] == [55, 40, 22, 55, 41, 36]
    assert [muted for _, _, muted, *_ in before["episodes"]] == ["", "", "", "", "below_cut", "below_cut"]
    assert [verdict for *_, verdict in before["episodes"]] == ["confirmed", "benign", "", "", "", ""]
    assert (before["cuts"], before["waiting"]) == ([45, 0], ["waiting"])
    assert before["destinations"] == [["Control room", "json://127.0.0.1:9/hook", 1]]

    site.start()
    assert [api.caught_up(name)["monitor_version"] for name in ("retrained", "grouped")] == [4, 4]
    assert json.loads(site.python(STATE)) == before
    later = plants.readings(120, [("current", 110, 112, 3.0)]).to_pandas()[4::5].drop(columns="valve")[1200:]
    api.feed("retrained", later)
    api.caught_up("retrained")
    [new] = api.get("episodes?asset=retrained&from=2024-05-05T06:00").json()["items"]
    assert new["top_signals"][0] == "current" and new["case"] > 6


def test_the_migrations_match_the_models(sentinel):
    assert "No changes" in sentinel("makemigrations", "--check", "--dry-run").stdout
