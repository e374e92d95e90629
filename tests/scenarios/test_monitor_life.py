"""Random lives of one monitor, lived through its pages and its API, with the promises checked after every step."""

import re
from collections import defaultdict
from contextlib import ExitStack
from datetime import timedelta
from itertools import pairwise

import pytest
from django.db import transaction
from django.test import Client
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule, run_state_machine_as_test

from monitoring import limits
from monitoring.engine.limits import find_breaches
from monitoring.engine.rules import Rules
from monitoring.engine.times import DAY, HOUR, micros, moment
from monitoring.models import Group, Import
from monitoring.readers import Report
from monitoring.storage import holdings, imports, retention
from monitoring.work import jobs, worker
from review.cases.likeness import Shape
from review.cases.precedents import shape_of
from review.models import NEW_NORMAL, RANK_POINTS, Case, CasePolicy, Label, Triage
from sentinel import housekeeping
from sentinel.models import Token, User
from tests import plants
from tests.desk import hours
from tests.forms import button
from tests.limits import set_limits

ROOT = "/manage/assets/compressor/"
FIRST_FILE, LAST_HOUR = 90, 330
FIRST_END = plants.START + 80 * HOUR  # what begins later is not the first file
SIGNALS = {"pressure": 0.5, "temperature": 2.5, "current": 0.35}  # with a step that is clearly a fault
# Every seven hours a fault, and soon after it a second, which other rules join to it or part from it.
FAULTS = [
    (signal, start + delay, start + delay + length, step * (1 + number % 4))
    for number, start in enumerate(range(52, LAST_HOUR, 7))
    for signal, step in [list(SIGNALS.items())[number % 3]]
    for delay, length in ((0, 0.5 + number % 3), (4, 0.5))
]
READINGS = plants.readings(LAST_HOUR, FAULTS).take(slice(4, None, 5))

picks = st.integers(0, 1000)
cuts = st.sampled_from([0, 20, 30, 45, 900])


def at(hour):
    return moment(plants.START + int(hour * HOUR))


def pick(rows, number):
    return rows[number % len(rows)] if (rows := list(rows)) else None


def seen(period, verdict):
    return period.track, period.start, period.end, verdict


def given():
    return {label.pk: seen(label, label.verdict) for label in Label.objects.given()}


def figure(page, pattern):
    return int(re.search(pattern, page.text)[1].replace(",", ""))


class MonitorLife(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.undo = ExitStack()
        self.undo.enter_context(transaction.atomic())
        self.undo.callback(transaction.set_rollback, True)
        self.people = [self.signed_in(name) for name in ("admin", "second-admin")]
        self.client = self.people[0]
        self.asset = plants.load(frame=hours(READINGS, 0, FIRST_FILE))
        self.group = Group.objects.create(name="Depot")
        self.group.assets.add(self.asset)
        set_limits(self.asset, "pressure", high=9)
        self.hour = FIRST_FILE
        self.labels = {}  # as the API acknowledged them
        # The rules that an admin last asked for.
        self.saved = {name: getattr(Rules(), name) for name in ("threshold", "cooldown", "severity_cut")}
        self.group_cut = 0
        self.queues = {}  # by version: its episodes, until readings change

    def teardown(self):
        self.undo.close()

    @staticmethod
    def signed_in(name):
        user = User.objects.create(username=name, role="admin")
        client = Client(headers={"Authorization": f"Bearer {Token.issue(user)}"})  # a server error fails the test
        client.force_login(user)
        return client

    def catch_up(self):
        """Trainings wait for a step of their own, so that other steps fall between their order and their end."""
        worker.catch_up(self.asset.pk)
        self.asset.refresh_from_db()
        assert not self.asset.error

    def standing(self):
        return list(self.asset.episodes.filter(withdrawn=False).select_related("triage").order_by("start", "pk"))

    def detected(self):
        return [episode for episode in self.standing() if episode.kind in ("anomaly", "trend")]

    def unreviewed(self):
        """What a preview counts: the monitor's episodes that no label covers, held back or not."""
        return sum(episode.triage.state in ("open", "repeat", "tracked") for episode in self.detected())

    def episodes(self):
        return [(episode.pk, episode.start, episode.end, episode.ending) for episode in self.detected()]

    def next_readings(self, length):
        self.hour += length
        self.queues.clear()
        return hours(READINGS, self.hour - length, self.hour)

    @precondition(lambda self: self.hour < LAST_HOUR - 30)
    @rule(length=st.sampled_from([1, 4, 30]))
    def feed(self, length):
        batch = self.next_readings(length).to_pandas().to_csv()
        assert self.client.post("/api/v1/assets/compressor/readings", batch, "text/csv").status_code == 200

    @precondition(lambda self: self.hour < LAST_HOUR - 30)
    @rule()
    def add_a_file(self):
        with imports.Staging(self.asset) as staging:
            staging.add(Import(asset=self.asset, name="more.csv"), [self.next_readings(20)], Report(stored=1))

    @rule(number=picks)
    def withdraw_a_file(self, number):
        if source := pick(self.asset.imports.filter(name="more.csv", withdrawn_at=None), number):
            self.correct(f"{ROOT}data/{source.pk}/", {})

    @rule(number=picks, amount=st.sampled_from(["5min", "2h"]))
    def shift_a_file(self, number, amount):
        if source := pick(self.asset.imports.filter(live=False, withdrawn_at=None, first__gt=FIRST_END), number):
            self.correct(f"{ROOT}data/{source.pk}/", {"form": "shift", "amount": amount, "direction": "earlier"})

    @rule(back=st.sampled_from([2, 10, 35]), form=st.sampled_from(["shift", "withdraw"]), all_signals=st.booleans())
    def correct_the_feed(self, back, form, all_signals):
        stretch = {"start": at(self.hour - back), "end": at(self.hour - back / 2), "form": form, "amount": "1h"}
        self.correct(f"{ROOT}data/", stretch | {"signals": [] if all_signals else ["pressure"]})

    def correct(self, url, form):
        """Whatever a correction does to a label, each moment of it is still there: in place, moved or set aside."""

        def labelled_time():
            lengths = defaultdict(timedelta)
            for row in [*Label.objects.given(), *Label.objects.set_aside()]:
                lengths[row.action, row.verdict] += row.end - row.start
            return lengths

        self.finish_trainings()
        before = labelled_time()
        self.client.post(url, form)
        self.finish_trainings()
        assert labelled_time() == before
        self.labels = given()
        self.queues.clear()

    @precondition(lambda self: self.asset.jobs.pending().exists())
    @rule()
    def cancel_a_job(self):
        self.client.post(f"/manage/jobs/{self.asset.jobs.pending().last().pk}/", {"do": "cancel"})

    @rule(back=st.sampled_from([0, 30]))
    def prune(self, back):
        retention.prune(self.asset, at(self.hour - back), housekeeping.evidence)

    @rule(number=picks, person=picks, verdict=st.sampled_from(["confirmed", "unclear", "benign", NEW_NORMAL]))
    def label(self, number, person, verdict):
        if episode := pick(self.standing(), number):
            url = f"/api/v1/episodes/{episode.pk}/labels"
            verdict, reason = ("benign", NEW_NORMAL) if verdict == NEW_NORMAL else (verdict, "")
            answer = pick(self.people, person).post(url, {"label": verdict, "reason": reason}, "application/json")
            self.labels[answer.json()["id"]] = seen(episode, verdict)

    @rule(number=picks, person=picks, verdict=st.sampled_from(["Confirmed", "Benign", "Benign"]))
    def answer_a_case(self, number, person, verdict):
        if lead := pick(Triage.objects.filter(leads=True).order_by("pk"), number):
            client, before = pick(self.people, person), set(self.labels)
            page = client.get(lead.episode.get_absolute_url())
            button(page, verdict).press(client)
            self.labels = given()
            shown = [seen(each, verdict.lower()) for each in (lead.episode, *page.context["others"])]
            assert sorted(label for pk, label in self.labels.items() if pk not in before) == sorted(shown)

    @rule(person=picks)
    def undo_a_step(self, person):
        client = pick(self.people, person)
        own = Label.objects.given().filter(reviewer=client.session["_auth_user_id"])
        step = set(own.filter(action=own.last().action).values_list("pk", flat=True)) if own else set()
        client.post("/labels/undo/")
        self.labels = {pk: label for pk, label in self.labels.items() if pk not in step}

    @rule(number=picks)
    def take_one_out(self, number):
        if episode := pick(self.standing(), number):
            self.client.post("/episodes/take-out/", {"episode": episode.pk})

    @rule(criticality=st.sampled_from(["low", "normal", "high"]))
    def set_criticality(self, criticality):
        self.client.patch("/api/v1/assets/compressor", {"criticality": criticality}, "application/json")

    @rule(on=st.booleans())
    def set_holding_back(self, on):
        self.client.post("/manage/reviews/", {"hold_back": "on"} if on else {})

    @precondition(lambda self: Case.objects.exclude(fault="").exists())
    @rule(number=picks, back=st.sampled_from([0, 20]), form=st.sampled_from(["repair", "repair", "reopen"]))
    def follow_a_fault(self, number, back, form):
        case = pick(Case.objects.exclude(fault="").order_by("pk"), number)
        self.client.post(case.get_absolute_url(), {"form": form, "at": at(self.hour - back)})
        assert self.client.get(case.get_absolute_url()).status_code == 200

    @rule(back=st.sampled_from([1, 3, 30]), id=st.sampled_from(["", "1", "2"]), severity=st.sampled_from([30, 70]))
    def post_an_alert(self, back, id, severity):
        alert = {"source": "analyser", "start": at(self.hour - back), "end": at(self.hour - back / 3), "id": id}
        url, alert = "/api/v1/assets/compressor/episodes", alert | {"severity": severity}
        first, retry = (self.client.post(url, alert, "application/json") for _ in range(2))
        assert retry.status_code == 200 and retry.json() == first.json()

    @rule(
        back=st.sampled_from([0, 7, 25, 55]),
        window=st.sampled_from(["5min", "15min"]),
        candidate=st.booleans(),
        at_once=st.booleans(),
    )
    def retrain(self, back, window, candidate, at_once):
        until = min(at(self.hour - back), self.asset.last_reading_at)
        form = {"detector": "mad", "window": window, "train_from": until - timedelta(hours=30), "train_until": until}
        self.client.post(f"{ROOT}training/", form | {"reason": "Newer"} | ({"candidate": 1} if candidate else {}))
        if at_once:
            self.finish_trainings()

    @precondition(lambda self: self.asset.jobs.pending().exists())
    @rule()
    def finish_trainings(self):
        while jobs.run_next(self.asset.pk):
            assert "Error" not in "".join(self.asset.jobs.values_list("error", flat=True))

    @precondition(lambda self: self.asset.monitors.filter(effective_from=None).exists())
    @rule(number=picks, decision=st.sampled_from(["promote", "promote", "discard"]))
    def decide_on_a_candidate(self, number, decision):
        assert self.client.get(f"{ROOT}models/").status_code == 200
        candidate = pick(self.asset.monitors.filter(effective_from=None), number)
        self.client.post(f"{ROOT}models/{candidate.pk}/{decision}/")

    @precondition(lambda self: self.asset.monitor.number > 1)
    @rule(number=picks)
    def roll_back(self, number):
        version, before = pick(self.asset.monitors.exclude(effective_from=None), number), self.asset.monitor
        self.client.post(f"{ROOT}versions/{version.number}/", {"reason": "Back"})
        self.catch_up()
        if self.asset.monitor != before:
            self.saved = {name: getattr(version.rules, name) for name in self.saved}
            assert self.episodes() == self.queues.get(version.number, self.episodes())
        else:
            assert self.asset.pruned_until

    @rule(threshold=st.sampled_from([1.2, 2, 8, 40]), cooldown=st.sampled_from([0, 6, 60]), cut=cuts)
    def change_the_rules(self, threshold, cooldown, cut):
        self.saved = {"threshold": threshold, "cooldown": cooldown, "severity_cut": cut}
        previewed = figure(self.client.get(f"{ROOT}threshold/", self.saved), r"Unreviewed<strong>([\d,]+)")
        self.client.post(f"{ROOT}threshold/", self.saved | {"reason": "Try", "version": self.asset.monitor.number})
        self.catch_up()
        assert self.unreviewed() == previewed

    @rule(cut=cuts)
    def change_the_groups_cut(self, cut):
        self.group_cut, url = cut, f"/manage/groups/{self.group.pk}/capacity/"
        [(_, days, _, per_day)] = self.client.get(url, {"severity_cut": cut}).context["rows"]
        self.client.post(url, {"severity_cut": cut, "reason": "Staffing"})
        self.catch_up()
        reached = [episode for episode in self.standing() if episode.kind != "limit"]
        assert sum(not episode.muted for episode in reached) == pytest.approx(per_day * max(days, 1))

    @rule(name=st.sampled_from(list(SIGNALS)), steps=st.sampled_from([None, 0.5, 2, 3.5]))
    def change_a_limit(self, name, steps):
        set_limits(self.asset, name, high=steps and float(READINGS[name][:500].mean() + steps * SIGNALS[name]))

    @rule(back=st.integers(-10, 100), length=st.sampled_from([2, 9, 40]))
    def plan_maintenance(self, back, length):
        period = {"start": at(self.hour - back), "end": at(self.hour - back + length)}
        assert self.client.post(f"{ROOT}maintenance/", period | {"reason": "Service"}).status_code == 302

    @precondition(lambda self: self.asset.maintenance.exists())
    @rule(number=picks)
    def remove_maintenance(self, number):
        self.client.post(f"/assets/compressor/maintenance/{pick(self.asset.maintenance.all(), number).pk}/remove/")

    @invariant()
    def the_promises_hold(self):
        self.catch_up()
        standing = self.standing()
        self.no_label_is_lost_or_stretched(standing)
        self.whatever_is_muted_has_a_present_cause(standing)
        self.episodes_follow_the_readings(standing)
        self.every_passed_limit_is_raised_and_none_is_held_back(standing)
        self.the_pages_cover_what_the_queue_does(self.detected())
        self.only_a_standing_verdict_holds_an_episode_back(standing)
        self.each_case_agrees_with_its_members()
        assert {name: getattr(self.asset.monitor.rules, name) for name in self.saved} == self.saved
        assert self.queues.setdefault(self.asset.monitor.number, self.episodes()) == self.episodes()

    def no_label_is_lost_or_stretched(self, standing):
        assert given() == self.labels
        for episode in standing:
            own = [(start, end) for track, start, end, _ in self.labels.values() if track == episode.track]
            assert any(start < episode.end and end > episode.start for start, end in own) or not episode.triage.verdict
            if (episode.start, episode.end) in own:
                assert episode.triage.verdict or episode.triage.returned == "worsened"

    def whatever_is_muted_has_a_present_cause(self, standing):
        periods, cut = list(self.asset.maintenance.all()), max(self.saved["severity_cut"], self.group_cut)
        for episode in standing:
            touched = any(each.start < episode.end and episode.start < each.end for each in periods)
            if any(each.start <= episode.start and episode.end <= each.end for each in periods):
                assert episode.muted == "maintenance"
            elif not touched or episode.muted != "maintenance":
                assert episode.muted == ("below_cut" if episode.severity < cut and episode.kind != "limit" else "")

    def episodes_follow_the_readings(self, standing):
        for track in {episode.track for episode in standing}:
            own = [episode for episode in standing if episode.track == track]
            assert all(earlier.end <= later.start for earlier, later in pairwise(own))
        for episode in self.detected():
            if episode.ending == "ongoing":
                assert episode.monitor.model_id == self.asset.monitor.model_id
            if not self.asset.pruned_until or episode.start > self.asset.pruned_until:
                assert len(holdings.history(self.asset).between(micros(episode.start), micros(episode.end)))

    def every_passed_limit_is_raised_and_none_is_held_back(self, standing):
        """Those from before the retention period stay as they were."""
        raised = [episode for episode in standing if episode.kind == "limit"]
        assert {episode.triage.state for episode in raised} <= {"open", "reviewed", "muted"}
        found = [
            (limit.name, each) for limit, each in find_breaches(holdings.history(self.asset), limits.of(self.asset))
        ]
        kept = micros(self.asset.pruned_until) + DAY if self.asset.pruned_until else 0
        stored = [(episode.source, episode.detected) for episode in raised]
        assert {each for each in found if each[1].start > kept} == {each for each in stored if each[1].start > kept}

    def only_a_standing_verdict_holds_an_episode_back(self, standing):
        taught = Label.objects.current().filter(episode__triage__disputed=False)
        shapes = [(label.verdict, Shape.seen_in(label.evidence, label.span)) for label in taught]
        for episode in standing:
            if needed := {"repeat": "benign", "tracked": "confirmed"}.get(episode.triage.state):
                assert CasePolicy.current().hold_back and not episode.triage.verdict and not episode.triage.taken_out
                assert {verdict for verdict, shape in shapes if shape.is_like(shape_of(episode))} >= {needed}
                if needed == "benign":
                    assert all(verdict == needed for verdict, shape in shapes if shape.is_like(shape_of(episode)))

    @staticmethod
    def each_case_agrees_with_its_members():
        rows = list(Triage.objects.select_related("asset").order_by("rank", "pk"))
        assert all(row.rank == row.severity + RANK_POINTS[row.asset.criticality] for row in rows)
        worst_open = {row.case_id: row.pk for row in rows if row.state == "open"}
        assert {row.pk for row in rows if row.leads} == set(worst_open.values())
        faults = Case.objects.exclude(fault="").values_list("pk", flat=True)
        assert set(faults) == {row.case_id for row in rows if row.verdict == "confirmed"}
        assert {row.case_id for row in rows if row.state == "tracked"} <= set(faults)

    def the_pages_cover_what_the_queue_does(self, standing):
        unreviewed = figure(self.client.get(f"{ROOT}threshold/", {"swept": ""}), r"Unreviewed<strong>([\d,]+)")
        assert unreviewed == self.unreviewed()
        if unmuted := sum(not episode.muted for episode in standing):
            assert figure(self.client.get(f"{ROOT}evaluation/"), r"([\d,]+) in all") == unmuted


@pytest.mark.django_db
def test_a_monitors_promises_hold_through_any_life():
    # Shrinking a failed life would take longer than all other tests together.
    lives = settings(
        max_examples=10, stateful_step_count=30, phases=[Phase.generate], suppress_health_check=list(HealthCheck)
    )
    run_state_machine_as_test(MonitorLife, settings=lives)
