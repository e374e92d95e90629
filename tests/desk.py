"""Short ways to act at the desk, for tests."""

import re
from dataclasses import asdict
from datetime import timedelta

import numpy as np

from monitoring import configuration, episodes
from monitoring.changes import Change
from monitoring.engine.rules import Rules
from monitoring.engine.times import HOUR
from monitoring.models import Episode
from monitoring.readers import Report
from monitoring.storage import batches
from monitoring.work import worker
from review import labels
from review.models import Triage
from review.shown import ShownEpisode, sign
from tests import plants


def ranked(asset):
    return list(asset.episodes.filter(withdrawn=False).order_by("-severity", "-pk"))


def label(episode, reviewer, verdict, **fields):
    [given] = labels.record([ShownEpisode.of(episode)], reviewer, verdict, **fields)
    return given


def triage(episode):
    return Triage.objects.get(pk=episode.pk)


def hours(frame, after, until=np.inf):
    since = (frame.times - plants.START) / HOUR
    return frame.take((since > after) & (since <= until))


def send(asset, frame):
    batches.store(asset, frame, Report())
    worker.finish(asset)


def set_rules(asset, **rules):
    """The defaults, but for these."""
    configure(asset, **asdict(Rules(**rules)))


def add_copies(episode, count, **changes):
    """More episodes like this one, a day apart and each a little milder, in fours that tie."""
    fields = {name: getattr(episode, name) for name in [*episodes.FIELDS, "asset_id"]} | changes
    day = timedelta(days=1)
    copies = [
        Episode(
            **fields
            | {name: fields[name] + (number + 9) * day for name in ("start", "raised_at", "end")}
            | {"severity": 10 - number // 4 / 1000}
        )
        for number in range(count)
    ]
    episodes.save(episode.asset, [episodes.Update(copy, needs_anchor=True) for copy in copies])
    return copies


def add_cases(episode, count):
    """Copies with a row each in the queue, since an episode without a profile is like no other."""
    return add_copies(episode, count, profile=[])


def listed(client, url="/", **query):
    """The ids of the queue's rows."""
    response = client.get(url, query)
    assert response.status_code == 200
    return [int(pk) for pk in re.findall(r'<tr id="episode-(\d+)"', response.text)]


def form_of(*shown, **fields):
    """What the label form sends for episodes as they are now."""
    return {"seen": [sign(episode) for episode in shown], "shown_at": 0, **fields}


def configure(asset, target=None, training=None, train=False, candidate=False, **rules):
    configuration.apply(asset, Change(training or {}, rules, target), None, "A test", train=train, candidate=candidate)
    worker.finish(asset)
