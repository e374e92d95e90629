import json
import sqlite3
import stat
from contextlib import closing

from tests import plants


def contents(path):
    """Every row of the project's own tables, but for the audit log, which records a restore."""
    with closing(sqlite3.connect(path)) as database:
        names = [name for (name,) in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'")]
        ours = [name for name in names if name.startswith(("monitoring", "review", "sentinel"))]
        return {name: rows(database, name) for name in ours if name != "monitoring_auditentry"}


def rows(database, table):
    """PostgreSQL reorders the keys of JSON."""
    table = database.execute(f"SELECT * FROM {table} ORDER BY 1")
    return [[json.loads(v) if isinstance(v, str) and v.startswith(("{", "[")) else v for v in row] for row in table]


def test_a_backup_taken_during_a_feed_moves_to_postgresql_and_back(new_site, postgres, tmp_path):
    site, readings = new_site(), plants.readings().to_pandas()
    readings[:4000].to_csv(tmp_path / "pump.csv")
    site.run("load", "pump", tmp_path / "pump.csv", "--detector", "mad", "--train-until", "2024-05-03")
    api = site.add_user("admin", "admin")
    site.start()
    [episode] = api.get("episodes").json()["items"]
    api.post(f"episodes/{episode['id']}/labels", json={"label": "confirmed", "note": "Überdruck"}).raise_for_status()
    backup, sent = site.spawn("backup", first := tmp_path / "first.backup"), 4000
    while backup.poll() is None and sent < len(readings):
        api.feed("pump", readings[sent : (sent := sent + 1)])
    assert backup.wait() == 0 and stat.S_IMODE(first.stat().st_mode) == 0o600
    site.stop()

    moved = new_site(DATABASE_URL=postgres.new_database())
    moved.run("restore", first)
    moved.run("backup", second := tmp_path / "second.backup")
    assert contents(second) == contents(first)
    moved.run("backup", first)  # it is still the same site
    assert "--replace" in site.run("restore", second, check=False).stderr
    site.run("restore", second, "--replace")
    assert contents(site.folder / "sentinel.sqlite3") == contents(first)

    api.url = moved.start().url
    api.feed("pump", readings[api.get("assets/pump").json()["readings"] :])
    assert api.caught_up("pump")["readings"] == len(readings)
    assert sorted(each["label"] or "" for each in api.get("episodes").json()["items"]) == ["", "", "confirmed"]
    assert "Überdruck" in api.get("export").text


def test_a_wrong_file_is_neither_restored_nor_overwritten(sentinel, tmp_path):
    sentinel("migrate")
    sentinel("backup", good := tmp_path / "good.backup")
    sentinel("adduser", "analyst", "--role", "analyst", "--token")
    (tmp_path / "text").write_text("time,pressure")
    (tmp_path / "cut").write_bytes(good.read_bytes()[:100_000])
    with closing(sqlite3.connect(good)) as database:
        database.execute("INSERT INTO django_migrations (app, name, applied) VALUES ('review', '9999', '2100-01-01')")
        database.commit()
    for name, cause in [("text", "not a Sentinel backup"), ("cut", "malformed"), ("good.backup", "later version")]:
        assert cause in sentinel("restore", tmp_path / name, "--replace", check=False).stderr
    for name in ("text", "site/sentinel.sqlite3"):
        assert "not a backup" in sentinel("backup", tmp_path / name, check=False).stderr
    assert len(contents(tmp_path / "site/sentinel.sqlite3")["sentinel_user"]) == 1


def test_a_backup_under_the_wrong_settings_leaves_the_good_one_alone(new_site, tmp_path):
    right, wrong, file = new_site(), new_site(untouched=True), tmp_path / "site.backup"
    right.add_user("admin", "admin")
    right.run("backup", file)
    good = file.read_bytes()
    done = wrong.run("backup", file, check=False)
    assert done.returncode and "There is no site in" in done.stderr
    wrong.add_user("admin", "admin")
    done = wrong.run("backup", file, check=False)
    assert done.returncode and "another site" in done.stderr
    assert file.read_bytes() == good
