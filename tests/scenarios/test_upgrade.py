import json
import lzma

import pytest

from tests.scenarios.stored_site import DETECTORS, FED, FOLDER, READINGS


@pytest.mark.parametrize("stored", [path.name for path in sorted(FOLDER.iterdir())])
def test_a_stored_site_opens_keeps_its_labels_and_scores_on(new_site, tmp_path, stored):
    site, restored = new_site(), new_site()
    site.folder.mkdir()
    (database := site.folder / "sentinel.sqlite3").write_bytes(lzma.decompress((FOLDER / stored).read_bytes()))
    restored.run("restore", database)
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


def test_the_migrations_match_the_models(sentinel):
    assert "No changes" in sentinel("makemigrations", "--check", "--dry-run").stdout
