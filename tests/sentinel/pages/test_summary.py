from datetime import timedelta

import pytest
from django.utils import timezone

from monitoring import assets
from monitoring.models import Group
from review.summary import Spared, Summary
from tests.cases import Machine, at, blips, judge
from tests.desk import label

pytestmark = pytest.mark.django_db


def test_a_summary_tells_what_was_new_decided_and_spared(client, analyst, viewer):
    machine = Machine(
        [*blips(54, 60, 84), *blips(66, 90, signal="current"), *blips(96, signal="temperature", step=15)], 70
    )
    judge(machine.episodes[:2], analyst, "benign")
    label(machine.episodes[2], analyst, "confirmed", note="Loose <terminal>")
    machine.run_until(97)
    assets.add("untrained", None, None)

    summary = Summary(at(0), timezone.now())
    assert (summary.new.count, summary.ongoing.count, summary.open_faults.count) == (3, 1, 1)
    assert summary.verdicts == {"benign": 1, "confirmed": 1}
    assert summary.spared == Spared(repeats=1, tracked=1, folded=1)
    assert "It is not trained yet." in dict(summary.unwatched.rows).values()
    assert Summary(at(0), timezone.now(), Group.objects.create(name="Empty")).new.count == 0
    assert Summary(at(92), at(100)).new.count == 1 and not Summary(at(92), at(100)).verdicts

    client.force_login(viewer)
    page = client.get("/summary/").text
    assert "Loose &lt;terminal&gt;" in page and "Verdicts<strong>2</strong>" in page
    assert client.get("/summary/", {"start": at(9), "end": at(8)}).status_code == 422


def test_an_episode_is_new_in_the_period_in_which_it_was_raised():
    [episode] = Machine(blips(60, step=0.6, length=3), 66).episodes
    between = episode.raised_at - timedelta(seconds=1)
    assert episode.start < between
    assert (Summary(at(0), between).new.count, Summary(between, at(70)).new.count) == (0, 1)
