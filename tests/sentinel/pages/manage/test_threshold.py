import pytest
from django import forms

from monitoring import assets
from monitoring.engine.times import HOUR, moment
from monitoring.models import Asset, AuditEntry, Group
from monitoring.models.base import to_json
from monitoring.work import worker
from review.models import Label, Triage
from sentinel.pages.fields import CapacityField
from tests import plants
from tests.desk import label, ranked

URL = "/manage/assets/compressor/threshold/"
HTMX = {"HX-Request": "true"}
SHORT_EPISODES = {"closing": 75, "cooldown": 6}  # so that a low threshold does not join the faults to the noise


@pytest.fixture
def client(client, admin):
    client.force_login(admin)
    return client


def at(hour):
    return moment(plants.START + int(hour * HOUR))


def save(client, asset, **fields):
    response = client.post(URL, {"reason": "Fewer reviewers"} | fields)
    worker.finish(asset)
    return response


@pytest.mark.parametrize(
    ("text", "per_day"),
    [("2", 2), ("We can review 2 a day.", 2), ("14 episodes per week", 2), ("0,5/day", 0.5), (" 1 an  hour", 24)],
)
def test_a_capacity_is_read_as_people_say_it(text, per_day):
    assert CapacityField().clean(text) == pytest.approx(per_day)


@pytest.mark.parametrize("text", ["0", "-1", "lots", "nan", "2 a shift", "1,000 a year"])
def test_a_capacity_that_is_unclear_is_refused(text):
    with pytest.raises(forms.ValidationError, match="such as 2 a day"):
        CapacityField().clean(text)


@pytest.mark.parametrize(
    "fields",
    [
        {"capacity": "3 a day"},
        {"percentile": 80} | SHORT_EPISODES,
        {"threshold": 0.6, "kernel": "linear", "span": 8, "persistence": 1, "cooldown": 0, "closing": 90},
        {"threshold": 0.7, "severity_cut": 20},
    ],
)
def test_the_preview_is_exactly_what_the_queue_gets(client, asset, analyst, fields):
    label(ranked(asset)[0], analyst, "benign")
    asset.maintenance.create(start=at(74), end=at(78), reason="Oil change")
    assets.touch(asset, all_episodes=True)
    worker.finish(asset)
    preview = client.get(URL, fields, headers=HTMX).context["preview"]
    assert asset.monitors.count() == 1
    assert save(client, asset, **fields).status_code == 302
    stored = asset.episodes.filter(withdrawn=False).order_by("start")
    assert [episode.detected[:8] for episode in stored] == [each.episode[:8] for each in preview.raised]
    assert [episode.muted for episode in stored] == preview.reasons
    assert preview.muted["maintenance"]
    assert Triage.objects.to_review().count() == preview.verdicts["unreviewed"]


def test_a_confirmed_episode_that_would_be_lost_is_named_and_keeps_its_label(client, asset, analyst):
    mildest, _, worst = sorted(ranked(asset), key=lambda episode: episode.peak_intensity)
    label(worst, analyst, "confirmed", note="Kept")
    label(mildest, analyst, "confirmed", note="<b>Belt</b> slipped")
    page = client.get(URL, {"capacity": "1 a day"}, headers=HTMX)
    assert "1 confirmed episode would be lost" in page.text
    assert "&lt;b&gt;Belt&lt;/b&gt; slipped" in page.text and mildest.get_absolute_url() in page.text
    assert "Kept" not in page.text
    save(client, asset, capacity="1 a day")
    assert mildest not in ranked(asset)
    assert Label.objects.current().count() == 2


def test_newly_exposed_episodes_count_as_unreviewed(client, asset, analyst):
    for episode in ranked(asset):
        label(episode, analyst, "confirmed")
    preview = client.get(URL, {"percentile": 90} | SHORT_EPISODES).context["preview"]
    assert preview.verdicts == {"confirmed": 3, "unreviewed": len(preview.episodes) - 3} and len(preview.episodes) > 3


def test_a_drag_does_not_repeat_the_sweep_but_a_new_span_does(client, asset):
    swept = client.get(URL).context["shape"]
    assert client.get(URL, {"threshold": 3, "swept": swept}, headers=HTMX).context["sweep"] is None
    assert client.get(URL, {"span": 9, "swept": swept}, headers=HTMX).context["sweep"]


@pytest.mark.parametrize(
    "fields",
    [{"threshold": "nan"}, {"threshold": 0}, {"threshold": ""}, {"span": 10**9}, {"closing": 101}, {"reason": " "}],
    ids=str,
)
def test_a_bad_value_gets_a_message_beside_its_field_and_changes_nothing(client, asset, fields):
    response = save(client, asset, **{"cooldown": 1} | fields)
    assert response.status_code == 422
    assert f'id="id_{next(iter(fields))}_error"' in response.text
    assert asset.monitors.count() == 1


def test_a_rounded_threshold_that_was_left_alone_keeps_its_value_and_loses_its_basis_with_other_rules(client, asset):
    save(client, asset, capacity="1")
    before = asset.monitor
    shown = client.get(URL).context["form"]["threshold"].value()
    save(client, asset, threshold=shown, severity_cut=2)
    assert (asset.monitor.number, asset.monitor.target) == (3, before.target)
    save(client, asset, threshold=shown, cooldown=2)
    assert (asset.monitor.rules.threshold, asset.monitor.target) == (before.rules.threshold, None)


def test_a_save_without_a_change_is_refused(client, asset):
    assert "Nothing differs" in save(client, asset).text


def test_a_version_shows_author_reason_and_difference_and_can_be_rolled_back(client, asset, analyst, admin):
    before = ranked(asset)
    label(before[-1], analyst, "confirmed")
    save(client, asset, threshold=1000)
    assert not ranked(asset)
    page = client.get("/manage/assets/compressor/versions/")
    (new, changes), (_, first) = page.context["rows"]
    assert (new.author, new.reason, changes, first) == (admin, "Fewer reviewers", [("Threshold", "2", "1,000")], None)
    assert client.post("/manage/assets/compressor/versions/1/", {"reason": ""}).status_code == 422
    client.post("/manage/assets/compressor/versions/1/", {"reason": "Too quiet"})
    worker.finish(asset)
    assert (asset.monitor.number, ranked(asset)) == (3, before)
    assert ranked(asset)[-1].triage.verdict == "confirmed"


@pytest.mark.parametrize("tab", ["threshold", "evaluation", "models", "maintenance", "versions"])
def test_each_page_opens_before_training_and_before_any_score(client, tab):
    assets.get_or_create("new", awaits_person=True)
    plants.load("unscored", plants.readings(48))
    for slug in ("new", "unscored"):
        assert client.get(f"/manage/assets/{slug}/{tab}/?capacity=2&view=5,x&recent").status_code == 200


def test_a_groups_capacity_is_one_cut_that_keeps_the_worst_episodes_wherever_they_are(client, asset, analyst):
    other = plants.load("pump", plants.readings(faults=[("pressure", 55, 65, 4), ("current", 70, 76, 3)], seed=1))
    group = Group.objects.create(name="Depot")
    group.assets.add(asset, other, assets.get_or_create("untrained", awaits_person=True)[0])
    url, episodes = f"/manage/groups/{group.pk}/capacity/", sorted(ranked(asset) + ranked(other), key=severity)
    label(episodes[0], analyst, "confirmed")
    page = client.get(url, {"capacity": "1.5 a day"}, headers=HTMX)
    assert (page.context["per_day"], list(page.context["lost"])) == (1.5, episodes[:1])

    assert client.post(url, {"capacity": "1.5 a day", "reason": "One analyst"}).status_code == 302
    for each in (asset, other):
        worker.finish(each)
    assert asset.monitors.count() == other.monitors.count() == 1
    assert {row.episode for row in Triage.objects.to_review()} == set(episodes[-3:])
    assert AuditEntry.objects.filter(subject="Depot").exists()

    client.post(url, {"severity_cut": 0, "reason": "Back to strength"})
    for each in (asset, other):
        worker.finish(each)
    assert Triage.objects.to_review().count() == len(episodes) - 1


def test_a_groups_cut_holds_for_an_asset_from_when_it_joins_until_it_leaves(client, asset):
    group = Group.objects.create(name="Depot")
    group.assets.add(asset)
    client.post(f"/manage/groups/{group.pk}/capacity/", {"severity_cut": 900, "reason": "One analyst"})
    client.post("/manage/new/", {"name": "later", "group": group.pk, "timezone": "UTC"})
    Asset.objects.filter(slug="later").update(first_settings=to_json(plants.settings()))
    trained, later = plants.load("trained"), plants.load("later")
    client.post(f"/manage/together/?asset={trained.pk}", {"form": "move", "group": group.pk})
    for each in (asset, trained):
        worker.finish(each)
    assert ranked(later) and not Triage.objects.to_review().exists()

    client.post(f"/manage/together/?asset={trained.pk}", {"form": "move"})
    worker.finish(trained)
    assert Triage.objects.to_review().count() == len(ranked(trained))
    client.post(f"/manage/groups/{group.pk}/delete/")
    for each in (asset, later):
        worker.finish(each)
    assert Triage.objects.to_review().count() == 3 * len(ranked(trained))


def severity(episode):
    return episode.severity


def test_a_group_without_monitors_or_episodes_has_a_page_too(client):
    group = Group.objects.create(name="Depot")
    assert "No monitored asset" in client.get(f"/manage/groups/{group.pk}/capacity/").text
    group.assets.add(plants.load(frame=plants.readings(faults=[])))
    assert client.get(f"/manage/groups/{group.pk}/capacity/?capacity=2").context["cut"] == 0
