"""Two clicks, and two editors."""

import re
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from threading import Barrier
from urllib.parse import urlsplit

import pytest
from django.conf import settings
from django.db import connection, transaction
from django.db.models import F
from django.test import Client
from django.test.utils import CaptureQueriesContext
from django.urls import resolve
from django.utils import timezone

from monitoring.models import Asset, Group, Job
from monitoring.work import worker
from review.models import Label, ReasonList, Shelf
from sentinel.models import Submission, User
from sentinel.pages.guard.tickets import Ticket
from tests.desk import add_copies, configure, form_of, ranked
from tests.forms import Buttons, button
from tests.sentinel.test_security import attempt, urls  # noqa: F401
from tests.sites import PASSWORD

MANAGE = "/manage/assets/compressor/"
SESSIONS = {"/accounts/login/", "/accounts/logout/"}
# No form that posts here depends on what a colleague could change. A new route has a state, or a reason to be listed.
STATELESS = {
    *("/", "/episodes/*/", "/labels/undo/", "/assets/*/"),  # each reviewer's labels are their own
    *("/manage/new/", "/manage/upload/", "/manage/upload/*/", "/manage/people/", "/manage/notifications/"),  # they add
    *("/manage/assets/*/evaluation/", "/manage/assets/*/maintenance/", "/assets/*/maintenance/"),
    *("/episodes/take-out/", "/faults/", "/manage/reviews/"),  # each says what is to be, not what is to change
    *("/manage/notifications/*/test/", "/manage/notifications/*/remove/"),  # they need only that it still exists
    "/manage/upload/*/fleet/",  # it adds
    "/manage/assets/*/work/",  # it retries only what has failed
    "/manage/assets/*/concerns/",  # it names the cause that was shown
}


def signed_in(user):
    client = Client()
    client.force_login(user)
    return client


@pytest.fixture
def first(admin):
    return signed_in(admin)


@pytest.fixture
def second(db):
    return signed_in(User.objects.create(username="second-admin", role="admin"))


def route_of(url):
    return "/" + re.sub(r"<[^>]+>", "*", resolve(urlsplit(url).path).route)


def test_every_route_that_takes_a_post_is_guarded(urls, first):  # noqa: F811
    Asset.objects.update(attempts=9)  # so that Retry is offered
    Asset.objects.get().maintenance.update(end=timezone.now() + timedelta(days=1))  # and End now
    Asset.objects.get().events.create(start=timezone.now(), end=timezone.now())  # and Remove all
    [in_a_case] = add_copies(ranked(Asset.objects.get())[-1], 1)  # and Take out
    pages = {route: url for route, url in urls.items() if not route.startswith("/api/") and route not in SESSIONS}
    posting = {route for route, url in pages.items() if attempt(first, "POST", url).status_code != 405}
    guarded, with_state, faults = set(), set(), set()
    for page in map(first.get, [*pages.values(), in_a_case.get_absolute_url()]):
        for each in Buttons(page).found if page.status_code == 200 else []:
            if (route := route_of(each.action)) in SESSIONS:
                continue
            if "ticket" not in each.data:
                faults.add(f"{route}: a form has no ticket")
                continue
            with transaction.atomic():
                answer = each.press(first)
                with CaptureQueriesContext(connection) as queries:
                    each.press(first)
                transaction.set_rollback(True)
            if any(re.match(r'(INSERT INTO|UPDATE|DELETE FROM) "(?!sentinel_submission)', q["sql"]) for q in queries):
                faults.add(f"{route}: a second press writes")
            guarded.add(route)
            request = answer.wsgi_request
            if Ticket.sent_with(request).model:
                with_state.add(route)
    faults |= {f"{route}: no guarded form posts here" for route in posting - guarded}
    faults |= {f"{route}: its forms name no state" for route in guarded - with_state - STATELESS}
    assert not faults, "\n".join(sorted(faults))


def test_only_signing_in_and_out_do_without_a_ticket():
    templates = (settings.ROOT / "templates").rglob("*.html")
    assert {path.name for path in templates if "{% csrf_token %}" in path.read_text()} == {"base.html", "login.html"}


def at_once(*presses):
    barrier = Barrier(len(presses))

    def run(press):
        barrier.wait()
        try:
            return press()
        finally:
            connection.close()

    with ThreadPoolExecutor(len(presses)) as pool:
        return list(pool.map(run, presses))


def test_a_double_click_stores_once_and_both_clicks_get_the_answer(transactional_db, asset, admin):
    configure(asset, threshold=3)
    clients = signed_in(admin), signed_in(admin)
    event = {"start": "2024-05-03 02:00", "end": "2024-05-03 03:00"}
    for page, words, typed, stored, said in [
        ("/assets/compressor/", "Record event", event, Label.objects, "Recorded a missed event"),
        ("/assets/compressor/shelve/", "Shelve", {"reason": "Loose probe"}, Shelf.objects, "Scoring goes on"),
        (f"{MANAGE}versions/1/", "Roll back", {"reason": "Too quiet"}, asset.monitors, "as version 3"),
        (f"{MANAGE}training/", "Train a candidate", {"reason": "A try"}, Job.objects, "Waiting for a worker"),
        (f"{MANAGE}training/", "Retrain", {"reason": "A try"}, Job.objects, "Waiting for a worker"),
    ]:
        before, pressed = stored.count(), button(clients[0].get(page), words)
        answers = at_once(*(lambda c=client, b=pressed, t=typed: b.press(c, True, **t) for client in clients))
        assert stored.count() == before + 1, words
        assert all(said in answer.text for answer in answers), words


def test_of_two_saves_at_the_same_moment_one_is_stored_and_one_is_told(transactional_db, first, second):
    mine, theirs = (button(client.get("/manage/reasons/"), "Save") for client in (first, second))
    answers = at_once(lambda: mine.press(first, names="Storm"), lambda: theirs.press(second, names="Backwash"))
    assert (sorted(answer.status_code for answer in answers), ReasonList.objects.count()) == ([302, 409], 1)


def test_a_form_sent_again_much_later_says_that_it_did_nothing(asset, first):
    shelve = button(first.get("/assets/compressor/shelve/"), "Shelve")
    shelve.press(first, True, reason="Loose probe")
    Submission.objects.update(expires_at=F("expires_at") - timedelta(minutes=1))
    page = shelve.press(first, True, reason="Loose probe").text
    assert ("sent before" in page, "Scoring goes on" in page, Shelf.objects.count()) == (True, False, 1)


def test_a_turn_that_died_with_its_server_holds_nobody_up(asset, first):
    Submission.objects.create(fingerprint="lost", turn="monitoring.Asset", expires_at=timezone.now())
    assert button(first.get(MANAGE), "Save").press(first, name="Blower").status_code == 302


def test_a_refused_form_can_be_corrected_and_sent_again(first):
    group = Group.objects.create(name="Line 1")
    refused = button(first.get("/manage/groups/"), "Rename").press(first, name="x" * 101)
    assert refused.status_code == 422
    button(refused, "Rename").press(first, name="Line 2")
    group.refresh_from_db()
    assert group.name == "Line 2"


def test_two_admins_on_the_signals_tab_both_keep_their_changes(asset, first, second):
    one, other = asset.signals.all()[:2]
    mine, theirs = (button(client.get(f"{MANAGE}signals/"), "Save") for client in (first, second))
    theirs.press(second, **{f"{one.pk}-unit": "bar", f"{one.pk}-low": "1"})
    conflict = mine.press(first, **{f"{other.pk}-unit": "°C"})
    assert conflict.status_code == 409
    assert f"{one}, unit: none → bar" in conflict.text
    assert list(asset.signals.values_list("unit", flat=True)[:2]) == ["bar", ""]
    assert button(conflict, "Save").press(first).status_code == 302
    assert list(asset.signals.values_list("unit", "low")[:2]) == [("bar", 1), ("°C", None)]


def test_a_colleagues_threshold_is_named_and_outlives_a_save_of_another_rule(asset, first, second):
    mine, theirs = (button(client.get(f"{MANAGE}threshold/"), "Save") for client in (first, second))
    theirs.press(second, threshold="3", reason="Too many")
    conflict = mine.press(first, cooldown="9", reason="They come in pairs")
    assert (conflict.status_code, "Threshold: 2 → 3" in conflict.text) == (409, True)
    button(conflict, "Save").press(first)
    worker.finish(asset)
    monitor = asset.monitor
    assert (monitor.rules.threshold, monitor.rules.cooldown, monitor.reason) == (3, 9, "They come in pairs")


def test_what_was_typed_returns_to_its_own_form_only(first, second):
    Group.objects.bulk_create([Group(name="A"), Group(name="B")])
    mine, theirs = (button(client.get("/manage/groups/"), "Rename") for client in (first, second))
    theirs.press(second, name="A1")
    conflict = mine.press(first, name="A2")
    assert [each.data["name"] for each in Buttons(conflict).found if each.text == "Rename"] == [["A2"], ["B"]]


def test_a_button_pressed_after_a_colleagues_change_says_what_changed(asset, first, second, admin, analyst):
    episode = ranked(asset)[0]
    mine, theirs = button(first.get("/"), "Assign"), button(second.get(episode.get_absolute_url()), "Assign")
    theirs.press(second, assignee=analyst.pk)
    page = mine.press(first, True, assignee=admin.pk, seen=form_of(episode)["seen"])
    assert f"Episode {episode.pk}, assignee: none → analyst" in page.text
    assert ranked(asset)[0].triage.assignee == analyst


def test_removing_what_a_colleague_has_removed_says_so(asset, first, second):
    Group.objects.create(name="Line 1")
    for rows in asset.maintenance, asset.events:
        rows.create(start=timezone.now(), end=timezone.now())
    for page, words in (
        ("/manage/groups/", "Delete"),
        (f"{MANAGE}maintenance/", "Remove"),
        (f"{MANAGE}evaluation/", "Remove"),
    ):
        mine, theirs = (button(client.get(page), words) for client in (first, second))
        theirs.press(second)
        answer = mine.press(first, True)
        assert (answer.status_code, "someone has removed this" in answer.text) == (200, True), page


def test_a_form_for_an_asset_that_was_deleted_says_so(first):
    pump = Asset.objects.create(slug="pump", name="Pump")
    add = button(first.get("/manage/assets/pump/maintenance/"), "Add maintenance")
    pump.delete()
    assert "someone has removed this" in add.press(first, True).text


def test_a_ticket_serves_only_the_person_it_was_drawn_for(asset, first, second):
    assert button(first.get(MANAGE), "Save").press(second).status_code == 403


@pytest.mark.parametrize("words", ["Delete", "Sign out"])
def test_signing_in_after_a_post_from_an_ended_session_leads_back_to_the_page(first, words):
    Group.objects.create(name="Line 1")
    pressed = button(first.get("/manage/groups/?page=1"), words)
    first.logout()
    page = button(pressed.press(first, True), "Sign in").press(first, True, username="admin", password=PASSWORD)
    assert (page.status_code, page.wsgi_request.get_full_path()) == (200, "/manage/groups/?page=1")
    assert Group.objects.exists()


def test_a_verdict_writes_no_submission(asset, first):
    confirm = button(first.get(ranked(asset)[0].get_absolute_url()), "Confirmed")
    confirm.press(first), confirm.press(first)
    assert (Label.objects.count(), Submission.objects.count()) == (1, 0)
