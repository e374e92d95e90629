import csv
import io
import json

import pandas as pd
import pytest
from django.core.management import CommandError, call_command
from django.db import OperationalError

from monitoring.engine.frame import Frame
from monitoring.engine.times import HOUR, iso, moment
from review import export, labels
from review.export import tables
from sentinel import downloads
from tests import plants
from tests.desk import configure, label, ranked


def exported(per="label", format="csv", asset=None):
    return b"".join(export.stream(asset, per, format, None))


def rows(per="label"):
    return list(csv.DictReader(io.StringIO(exported(per).decode(), newline="")))


def windows():
    return pd.read_parquet(io.BytesIO(exported("window", "parquet")))


def test_it_holds_each_reviewers_current_verdict_and_no_undone_one(asset, analyst, second_analyst):
    first, second, _ = ranked(asset)
    label(first, analyst, "benign"), label(first, analyst, "confirmed", seconds_spent=4.5, work_order="WO-7")
    label(first, second_analyst, "benign", bulk=True), label(second, analyst, "benign")
    labels.undo(analyst)
    assert exported().startswith(b"asset,start,end,label,reason,note,reviewer,labelled_at,")
    mine, theirs = rows()
    assert (mine["start"], mine["end"]) == tuple(map(iso, first.span))
    wanted = ("label", "reviewer", "seconds_spent", "work_order", "bulk", "disputed", "monitor_version")
    assert [mine[name] for name in wanted] == ["confirmed", "analyst", "4.5", "WO-7", "false", "true", "1"]
    assert [theirs[name] for name in wanted] == ["benign", "second-analyst", "", "", "true", "true", "1"]
    assert (json.loads(mine["deviations"]), float(mine["peak_intensity"])) == (first.deviations, first.peak_intensity)


def test_a_partly_corrected_label_keeps_only_its_other_parts(asset, analyst):
    episode = ranked(asset)[0]
    start, end = episode.span
    label(episode, analyst, "benign")
    labels.record_missed(asset, analyst, moment(start + HOUR), moment(start + 2 * HOUR))
    edges = [iso(time) for time in (start, start + HOUR, start + 2 * HOUR, end)]
    assert [(row["start"], row["end"], row["label"]) for row in rows()] == list(
        zip(edges, edges[1:], ["benign", "confirmed", "benign"], strict=False)
    )


def test_text_stays_text_in_csv_and_is_untouched_elsewhere(analyst):
    frame = plants.readings()
    asset = plants.load(frame=Frame(frame.times, {f"={name}": column for name, column in frame.columns.items()}))
    note = '=HYPERLINK("x"),\nÖl'
    label(ranked(asset)[0], analyst, "benign", note=note)
    assert (rows()[0]["note"], rows()[0]["top_signals"][:10]) == (f"'{note}", "'=pressure")
    assert "'=pressure__mean" in rows("window")[0]
    assert json.loads(exported(format="jsonl"))["note"] == note
    assert pd.read_parquet(io.BytesIO(exported(format="parquet")))["note"].tolist() == [note]


def test_a_disputed_window_is_unclear_and_an_unreviewed_one_has_no_label(asset, analyst, second_analyst):
    first, second, _ = ranked(asset)
    label(first, analyst, "confirmed"), label(second, analyst, "benign"), label(second, second_analyst, "confirmed")
    table = windows()
    inside = [table.window_end.between(each.start, each.end, inclusive="right") for each in (first, second)]
    assert set(table.label[inside[0]]) == {"confirmed"}
    assert set(zip(table.label[inside[1]], table.disputed[inside[1]], strict=True)) == {("unclear", True)}
    assert table.label[~inside[0] & ~inside[1]].isna().all()
    assert table.intensity[inside[0]].max() == first.peak_intensity
    assert table.pressure__mean[inside[0]].max() > 10
    assert table.score.notna().equals(table.state == "scored")


def test_the_three_formats_agree(asset, analyst):
    plants.load("pump", plants.readings(60).only(["pressure", "current"]))
    label(ranked(asset)[0], analyst, "confirmed")
    parquet = windows()
    assert parquet.groupby("asset").temperature__mean.count().to_dict() == {"compressor": 96 * 12, "pump": 0}
    from_csv = pd.read_csv(io.BytesIO(exported("window")), engine="pyarrow")
    from_json = pd.DataFrame(map(json.loads, exported("window", "jsonl").splitlines()))
    for other in from_csv, from_json:
        assert list(other) == list(parquet)
        assert (pd.to_datetime(other.window_end) == parquet.window_end).all()
        assert all(other[name].equals(parquet[name]) for name in ("score", "pressure__mean", "label"))


def test_after_retraining_each_window_comes_once_from_the_model_that_scored_it(asset):
    configure(asset, training={"train_until": plants.START + 70 * HOUR})
    table = windows()
    assert table.window_end.diff().nunique() == 1
    assert table.groupby("monitor_version").score.count().to_dict() == {1: 22 * 12, 2: 26 * 12}


@pytest.mark.parametrize("per", ["label", "window"])
def test_an_empty_site_gives_valid_empty_files(db, per):
    assert (exported(per).count(b"\n"), exported(per, "jsonl")) == (1, b"")
    assert pd.read_parquet(io.BytesIO(exported(per, "parquet"))).empty


def test_page_command_and_api_give_admins_the_same_file(client, asset, analyst, admin, bearer, tmp_path):
    label(ranked(asset)[0], analyst, "confirmed")
    client.force_login(analyst)
    assert client.get("/export/?format=csv").status_code == 403
    assert client.get("/api/v1/export", headers=bearer(analyst)).status_code == 403
    client.force_login(admin)
    call_command("export", "--asset", "compressor", "--out", tmp_path / "labels.jsonl")
    page = client.get("/export/?asset=compressor&per=label&format=jsonl")
    api = client.get("/api/v1/export?format=jsonl", headers=bearer(admin))
    assert page.getvalue() == api.getvalue() == (tmp_path / "labels.jsonl").read_bytes() == exported(format="jsonl")


def add_unlike_assets(numbers):
    frame = plants.readings(50).only(["pressure", "current"])
    for number in numbers:
        plants.load(f"pump-{number}", Frame(frame.times, {f'{name} "{number}"': frame[name] for name in frame.columns}))


def test_unlike_assets_keep_their_features_in_one_column_so_that_the_file_grows_in_step(db, monkeypatch):
    monkeypatch.setattr(tables, "SPARSEST", 2)
    add_unlike_assets(range(2))
    wide = windows().query("asset == 'pump-1'").filter(like='"1"__')
    add_unlike_assets([2])
    size = len(exported("window"))
    add_unlike_assets(range(3, 6))
    assert len(exported("window")) == pytest.approx(2 * size, rel=0.01)
    from_csv = pd.read_csv(io.BytesIO(exported("window")))
    from_json = pd.DataFrame(map(json.loads, exported("window", "jsonl").splitlines()))
    for table in from_json, *(each.assign(features=each.features.map(json.loads)) for each in (windows(), from_csv)):
        assert pd.DataFrame(list(table.features[table.asset == "pump-1"]), wide.index, dtype=float).equals(wide)


@pytest.fixture
def failing_halfway(asset, monkeypatch):
    plants.load("pump")
    labels_of = tables.labels_of

    def fail_at_the_pump(asset):
        if asset.slug == "pump":
            raise OperationalError("disk I/O error")
        return labels_of(asset)

    monkeypatch.setattr(tables, "labels_of", fail_at_the_pump)


def test_a_command_that_fails_leaves_the_earlier_file_and_no_other(failing_halfway, tmp_path):
    (out := tmp_path / "windows.csv").write_text("last week's")
    with pytest.raises((CommandError, OperationalError)):
        call_command("export", "--per", "window", "--out", out)
    assert (out.read_text(), list(tmp_path.iterdir())) == ("last week's", [out])


@pytest.mark.parametrize("url", ["/export/", "/api/v1/export"])
def test_a_download_that_fails_is_an_error_and_not_a_short_file(failing_halfway, client, admin, bearer, url):
    client.force_login(admin)
    assert client.get(f"{url}?per=window&format=csv", headers=bearer(admin)).status_code == 503


def test_a_slow_download_starts_before_it_is_complete_and_is_the_same_file(asset, client, admin, monkeypatch):
    client.force_login(admin)
    whole = client.get(url := "/export/?per=window&format=csv")
    monkeypatch.setattr(downloads, "PATIENCE", -1)
    chunked = client.get(url)
    assert "Content-Length" not in chunked
    assert chunked.getvalue() == (file := whole.getvalue()) and len(file) == int(whole["Content-Length"])
