import json
import logging
import re
import socket
from datetime import timedelta

import pytest
import requests
from django.utils import timezone

from monitoring.models import Asset, AuditEntry, Group, Maintenance
from review import labels, shelves
from review.models import Destination, Notification
from review.notifications import sending
from review.notifications.delivery import deliver_due
from review.notifications.messages import Message
from review.notifications.posting import post_problems
from review.shown import ShownEpisode
from tests import plants
from tests.desk import configure
from tests.review.receivers import ONGOING, PAGE, SECRET, Feed, in_workers_at_once
from tests.sites import free_port


@pytest.fixture
def outbox(destination, client, admin):
    """Announce an episode at a URL. Each call of what it returns makes the retries due, and gives the page."""

    def retry(times=3):
        for _ in range(times):
            Notification.objects.exclude(due_at=None).update(due_at=timezone.now())
            deliver_due()
        return client.get(PAGE).text

    def announce(url):
        Destination.objects.update(url=url)
        Feed(ONGOING).send()
        return retry

    client.force_login(admin)
    return announce


def logged(caplog):
    """pytest also listens to the loggers that the settings send nowhere."""
    return " ".join(
        each.getMessage() for each in caplog.records if logging.getLogger(each.name.split(".")[0]).propagate
    )


def test_a_fault_that_began_during_an_outage_and_goes_on_is_announced_once(hook, destination):
    feed = Feed(ONGOING)
    for minutes_ago in (5, 0):
        feed.send(minutes_ago)
        deliver_due()
    [message] = hook.received
    assert message["title"].startswith("compressor: ")
    assert re.search(r"ongoing\npressure jumped .+ and is still high: now (11|10\.\d), expected", message["message"])
    assert message["message"].endswith(f"http://plant.test/episodes/{feed.asset.episodes.get().pk}/")


def test_importing_backfilling_and_rescoring_old_history_announce_nothing(hook, destination):
    feed = Feed(*plants.FAULTS, ("pressure", 91, 93, 3.0))
    feed.send(minutes_ago=240)  # stops in the middle of a fault
    feed.send()
    configure(feed.asset, threshold=3)
    deliver_due()
    assert feed.asset.episodes.count() == 4
    assert hook.received == []


def test_an_episode_is_announced_when_it_grows_past_the_severity(hook, destination):
    feed = Feed(("pressure", 95.5, 96, 3.0))
    Destination.objects.update(min_severity=100)
    feed.send(minutes_ago=10)
    Destination.objects.update(min_severity=int(feed.asset.episodes.get().severity) + 1)
    deliver_due()
    assert hook.received == []
    feed.send()
    deliver_due()
    assert len(hook.received) == 1


@pytest.mark.parametrize("why", ["shelved", "maintenance", "labelled"])
def test_an_episode_that_needs_no_review_stays_silent(hook, destination, analyst, why):
    feed, now = Feed(ONGOING), timezone.now()
    if why == "shelved":
        shelves.shelve(feed.asset, analyst, "Known leak", now + timedelta(days=1))
    if why == "maintenance":
        Maintenance.objects.create(asset=feed.asset, start=now - timedelta(hours=3), end=now + timedelta(hours=1))
    feed.send()
    if why == "labelled":
        labels.record([ShownEpisode.of(feed.asset.episodes.get())], analyst, "confirmed")
    deliver_due()
    assert hook.received == []


def test_a_failed_delivery_is_shown_and_tried_again_after_a_pause(hook, destination, client, admin, caplog):
    Feed(ONGOING).send()
    hook.status = 500
    deliver_due()
    client.force_login(admin)
    page = client.get(PAGE).text
    assert "error=500" in page
    log = logged(caplog)
    assert "Could not notify" in log and SECRET not in page + log
    assert Notification.objects.get().due_at > Notification.objects.get().created_at + timedelta(seconds=5)
    hook.status = 200
    Notification.objects.update(due_at=timezone.now() + timedelta(minutes=1))
    deliver_due()
    assert hook.received == []
    Notification.objects.update(due_at=timezone.now())
    deliver_due()
    deliver_due()
    assert len(hook.received) == 1


def test_a_webhook_that_answers_after_five_seconds_gets_one_message(hook, outbox):
    hook.delay = 5
    assert ">Sent<" in outbox(hook.url)()
    assert len(hook.received) == 1


def test_a_webhook_that_takes_the_message_and_never_answers_does_not_get_it_again(hook, outbox, monkeypatch):
    monkeypatch.setattr(sending, "ANSWER_SECONDS", 0.5)
    hook.delay = 2
    page = outbox(hook.url)()
    assert "Sent, not confirmed" in page and "No answer came" in page
    assert len(hook.received) == 1


def test_a_webhook_that_cannot_be_reached_gets_the_message_when_it_is_back(hook, outbox):
    retry = outbox(f"json://127.0.0.1:{free_port()}/")
    assert "Failed; next try" in retry()
    Destination.objects.update(url=hook.url)
    assert ">Sent<" in retry()
    assert len(hook.received) == 1


@pytest.mark.parametrize("status", [301, 302, 308])
def test_a_redirect_is_neither_taken_for_a_delivery_nor_tried_again(hook, outbox, status):
    hook.status = status
    page = outbox(hook.url)()
    assert "The address redirects" in page and ">Sent<" not in page
    assert len(hook.received) == 1


@pytest.mark.parametrize(
    "recipients",
    [
        "to=desk@plant.test,gone@plant.test,shift@plant.test",
        "to=desk@plant.test&cc=gone@plant.test&bcc=shift@plant.test",
        "to=desk@plant.test,gone@plant.test&cc=shift@plant.test,desk@plant.test",
    ],
)
def test_a_dead_mailbox_is_named_and_tried_again_alone(mail, outbox, recipients):
    retry = outbox(f"{mail.url}&{recipients}")
    page = retry()
    assert "Partly sent" in page and "gone@plant.test" in page and "desk@plant.test" not in page
    assert sorted(mail.received) == ["desk@plant.test", "shift@plant.test"]
    mail.dead.clear()
    assert ">Sent<" in retry()
    assert sorted(mail.received) == ["desk@plant.test", "gone@plant.test", "shift@plant.test"]


def test_a_mail_server_that_takes_a_message_and_never_answers_does_not_get_it_again(mail, outbox, monkeypatch):
    monkeypatch.setattr(sending, "ANSWER_SECONDS", 0.5)
    mail.slow = {"desk@plant.test"}
    assert "Sent, not confirmed" in outbox(f"{mail.url}&to=desk@plant.test,shift@plant.test")()
    assert sorted(mail.received) == ["desk@plant.test", "shift@plant.test"]


def test_a_mail_server_that_never_greets_is_tried_again(outbox, monkeypatch):
    monkeypatch.setattr(sending, "ANSWER_SECONDS", 0.1)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"mailto://127.0.0.1:{silent.getsockname()[1]}?from=sentinel@plant.test&to=desk@plant.test"
        assert "Failed; next try" in outbox(url)()


def test_a_channel_that_fails_is_tried_again_alone(hook, outbox):
    hook.broken_channels = ["night"]
    retry = outbox(f"mmost://127.0.0.1:{hook.server_port}/{SECRET}?to=day,night,weekend")
    assert "Partly sent" in retry()
    hook.broken_channels = []
    retry()
    assert [message["channel"] for message in hook.received] == ["day", "weekend", "night"]


def test_those_who_heard_before_an_episode_was_shelved_do_not_hear_again(mail, outbox, analyst):
    retry = outbox(f"{mail.url}&to=desk@plant.test,gone@plant.test")
    retry()
    shelves.shelve(Asset.objects.get(), analyst, "Known leak", timezone.now() + timedelta(days=1))
    retry()
    assert Notification.objects.get().due_at is None  # the row is what keeps it from being posted again


def test_delivery_is_given_up_after_a_day(hook, destination):
    Feed(ONGOING).send()
    hook.status = 500
    Notification.objects.update(created_at=timezone.now() - timedelta(days=1))
    deliver_due()
    assert Notification.objects.values_list("due_at", "sent_at").get() == (None, None)


@pytest.mark.django_db(transaction=True)
def test_several_workers_send_one_message_to_each_destination(hook, destination):
    Destination.objects.create(name="On call", url=hook.url, min_severity=0)
    Feed(ONGOING).send()
    in_workers_at_once(deliver_due, 6)
    assert len(hook.received) == 2


@pytest.mark.parametrize("markup", ["html", "markdown"])
def test_names_stay_text_where_a_service_takes_markup(hook, destination, markup):
    Destination.objects.update(url=f"{hook.url}?format={markup}")
    feed = Feed(ONGOING)
    feed.asset.signals.update(display_name="<b>[a](b)</b> @everyone")
    feed.send()
    deliver_due()
    [message] = hook.received
    assert {"html": "<b>", "markdown": "[a](b)"}[markup] not in message["message"]
    assert "@everyone" not in message["message"]


@pytest.mark.parametrize(
    "url",
    [
        f"discord://{'1' * 18}/{'t' * 64}",
        f"discord://{'1' * 18}/{'t' * 64}?format=markdown",
        "mmost://chat.test/token",
        "mmost://chat.test/token?format=markdown",
        "workflows://teams.test/workflow/signature",
    ],
)
def test_chat_services_get_markdown_escaped_once(hook, monkeypatch, url):
    send = requests.Session.send

    def send_to_the_hook(session, request, **options):
        request.url = f"http://127.0.0.1:{hook.server_port}/"
        return send(session, request, **options | {"proxies": {}})

    monkeypatch.setattr(requests.Session, "send", send_to_the_hook)  # these services' hosts are fixed, or need TLS
    sending.Sender(url, {}).send(Message("*a* [b]", "_c_ `d`", "http://plant/episodes/1/"))
    sent = json.dumps(hook.received).replace("\\\\", "\\")
    assert all(text in sent for text in (r"\*a\* \[b\]", r"\_c\_ \`d\`", "http://plant/episodes/1/"))


def test_a_plain_web_address_is_refused_with_how_to_write_it(client, admin):
    client.force_login(admin)
    refused = client.post(PAGE, {"name": "Desk", "url": "http://127.0.0.1/hook", "min_severity": 25})
    assert "json:// in place of http://" in refused.text


def test_an_error_loses_every_part_of_the_url():
    url = "mailtos://me:pa%24%24word@mail.test/T0KEN?key=abc&to=desk"
    assert (
        sending.without_secrets("No way to mail.test as me, pa$$word, t0ken, abc", url) == "No way to … as …, …, …, …"
    )


def test_an_admin_adds_tests_changes_and_removes_a_destination_and_never_sees_its_url(hook, client, admin, caplog):
    client.force_login(admin)
    refused = client.post(PAGE, {"name": "Desk", "url": f"nothing://{SECRET}", "min_severity": 25})
    assert (refused.status_code, "Apprise cannot read" in refused.text) == (422, True)
    added = client.post(PAGE, {"name": "Desk", "url": hook.url, "min_severity": 25}, follow=True)
    here = f"{PAGE}{Destination.objects.get().pk}/"
    assert "The test reached Desk" in client.post(f"{here}test/", follow=True).text
    assert hook.received[0]["title"] == "A test from Sentinel"
    hook.status = 403
    failed = client.post(f"{here}test/", follow=True)
    assert "error=403" in failed.text
    client.post(here, {"min_severity": 60})
    assert Destination.objects.get().min_severity == 60
    client.post(f"{here}remove/")
    assert not Destination.objects.exists()
    log = logged(caplog)
    assert SECRET not in refused.text + added.text + failed.text + log + str(list(AuditEntry.objects.values()))


def test_a_silent_feed_is_told_once_to_those_who_asked_and_again_when_it_returns(hook, destination):
    Destination.objects.create(name="Admins", url=hook.url, problems=True, site="http://plant.test")
    Asset.objects.create(slug="file", name="From a file", attempts=99)
    live = Asset.objects.filter(slug__startswith="pump")
    Asset.objects.bulk_create(Asset(slug=f"pump-{number}", name=f"Pump {number}") for number in range(12))
    for minutes_silent, messages_so_far in [(0, 0), (60, 1), (61, 1), (0, 1), (60, 2)]:
        live.update(fed_at=timezone.now() - timedelta(minutes=minutes_silent))
        post_problems()
        deliver_due()
        assert len(hook.received) == messages_so_far
    *named, more, link = hook.received[0]["message"].splitlines()
    assert [line.startswith("Pump ") and line.endswith("UTC: The feed is silent.") for line in named] == [True] * 10
    assert (more, link) == ("And 2 more.", "http://plant.test/fleet/")


def test_a_destination_for_a_group_hears_of_its_data_problems_alone(hook, destination):
    Destination.objects.update(problems=True, group=(group := Group.objects.create(name="North")))
    for name, own in (("Pump", group), ("Fan", None)):
        Asset.objects.create(slug=name, name=name, group=own, fed_at=timezone.now() - timedelta(hours=1))
    post_problems()
    deliver_due()
    [[problem]] = [message["problems"] for message in hook.received]
    assert problem.startswith("Pump, since")
