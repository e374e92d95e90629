"""A site that has one of everything, and a URL into it for each route."""

import re
from datetime import timedelta
from typing import NamedTuple
from urllib.parse import urlencode

from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import get_resolver
from django.utils import timezone

from monitoring import assets, configuration, group_settings
from monitoring.changes import Change
from monitoring.engine.frame import Frame
from monitoring.engine.times import HOUR, moment
from monitoring.fleets.loading import FleetResult, MachineResult
from monitoring.models import Asset, Group, Job
from monitoring.models.base import to_json
from monitoring.storage.uploads import Upload
from monitoring.work import worker
from review import labels
from review.models import Destination, ReasonList, Shelf
from review.shown import ShownEpisode
from sentinel.pages.manage.upload import preview_url
from tests import plants
from tests.limits import set_limits


class Names(NamedTuple):
    asset: str
    group: str
    signal: str
    unit: str
    file: str
    text: str  # reasons, notes, errors and the like


def routes(resolver=None, prefix="/"):
    """Every route of the URL configuration, with a star for each parameter."""
    for entry in (resolver or get_resolver()).url_patterns:
        route = prefix + re.sub(r"<[^>]+>", "*", str(entry.pattern))
        yield from routes(entry, route) if hasattr(entry, "url_patterns") else [route]


def one_of_everything(names, admin, analyst, person):
    """Fill the site, and return each route's URL."""
    frame, signal, text, now = plants.readings(), f"{names.signal} pressure", names.text, timezone.now()
    frame = Frame(frame.times, {f"{names.signal} {name}": column for name, column in frame.columns.items()})
    asset = plants.load(names.asset, frame)
    configuration.apply(asset, Change(training={"seed": 1}), admin, text, candidate=True)
    configuration.apply(asset, Change(rules={"cooldown": 5}), admin, text)
    Asset.objects.update(group=(group := Group.objects.create(name=names.group)))
    asset.signals.update(unit=names.unit)
    asset.signals.filter(name=signal).update(display_name=names.signal)
    asset.imports.update(name=names.file)
    ReasonList.objects.create(names=[text])
    worker.finish(asset)
    episode = asset.episodes.earliest("start")
    set_limits(asset, f"{names.signal} current", low=6)  # passed all along, so something is going on
    worker.finish(asset)
    assets.set_criticality(asset, "high", admin)
    words = dict.fromkeys(("note", "reason", "work_order"), text)
    [label] = labels.record([ShownEpisode.of(episode)], analyst, "confirmed", **words)
    period = {"start": moment(plants.START + 66 * HOUR), "end": moment(plants.START + 67 * HOUR)}
    labels.record_missed(asset, analyst, *period.values(), text)
    rows = {
        "episodes": episode,
        "labels": label,
        "cases": episode.triage.case,
        "groups": group,
        "people": person,
        "data": asset.imports.get(),
        "models": asset.monitors.get(effective_from=None),
        "events": asset.events.create(name=text, **period),
        "maintenance": asset.maintenance.create(reason=text, **period),
        "shelves": Shelf.objects.create(asset=asset, signal=signal, reason=text, until=now + timedelta(days=1)),
        "jobs": Job.objects.create(asset=asset, kind="train", params=asset.jobs.last().params, attempts=9, error=text),
        "notifications": Destination.objects.create(name=text, url="not a service"),
    }
    upload = Upload.keep(SimpleUploadedFile("readings.csv", frame.to_pandas()[:9].to_csv().encode()), None)
    machines = [MachineResult(names.asset, asset.pk, stored=1), MachineResult(names.asset, error=text)]
    result = to_json(FleetResult(machines, [text]))
    rows["fleets"] = group.jobs.create(upload="gone", name=names.file, order={}, result=result, attempts=9, error=text)
    group_settings.take_from(group, asset, admin)
    keys = {name: row.pk for name, row in rows.items()} | {"assets": asset.slug, "versions": 1}
    keys["upload"] = preview_url(upload._replace(name=names.file)).split("/")[-2]
    urls = {route: re.sub(r"(\w+)/\*", lambda part: f"{part[1]}/{keys[part[1]]}", route) for route in routes()}
    urls["/manage/assets/*/training/series/"] += "?" + urlencode({"signal": signal})
    with_machine = frame.to_pandas()[:9].assign(machine=names.asset).to_csv().encode()
    fleet = Upload.keep(SimpleUploadedFile("fleet.csv", with_machine), None)
    urls["/manage/upload/*/fleet/"] = preview_url(fleet._replace(name=names.file), fleet=True)
    urls["/manage/together/"] += f"?asset={asset.pk}"
    return urls
