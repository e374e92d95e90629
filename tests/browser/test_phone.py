"""The desk on a phone, by touch alone."""

import pytest
from playwright.sync_api import expect

from review.models import Label
from tests.cases import Machine, blips, ids
from tests.sites import PASSWORD

HEIGHT = 740
TARGETS = "button, .button, select, textarea, nav a, input:not([type=checkbox])"


@pytest.fixture
def machine(transactional_db):
    """A case of three, and an episode of its own."""
    return Machine([*blips(54, 60, 66), *blips(72, signal="current")], 80)


@pytest.fixture
def phone(new_context):
    page = new_context(has_touch=True, is_mobile=True).new_page()
    page.set_viewport_size({"width": 390, "height": HEIGHT})
    return page


def suits_fingers(page):
    too_small = "all => all.filter((each) => each.offsetHeight < 38).map((each) => each.outerHTML)"
    assert page.locator(TARGETS).filter(visible=True).evaluate_all(too_small) == []
    expect(page.locator("kbd:visible")).to_have_count(0)


def tap_with_the_thumb(button):
    expect(button).to_be_in_viewport(ratio=1)
    assert button.bounding_box()["y"] > 0.7 * HEIGHT
    button.tap()


def ready(page, episode):
    expect(page.locator(f'[data-episode="{episode.pk}"] [value=benign][aria-disabled=false]')).to_be_visible()


def test_a_notifications_link_leads_through_signing_in_to_a_verdict_and_its_undo(phone, analyst, live_server, machine):
    *case, other = machine.episodes
    phone.goto(f"{live_server}{case[0].get_absolute_url()}?sort=oldest")
    suits_fingers(phone)
    phone.get_by_label("Username").fill(analyst.username)
    phone.get_by_label("Password").fill(PASSWORD)
    phone.get_by_role("button", name="Sign in").tap()
    ready(phone, case[0])
    expect(phone.locator("h1 a")).to_be_in_viewport(ratio=1)
    note = phone.get_by_label("Note")
    expect(note).to_be_hidden()
    tap_with_the_thumb(phone.get_by_role("button", name="Add details"))
    suits_fingers(phone)
    note.fill("Washed")
    tap_with_the_thumb(phone.get_by_role("button", name="Benign"))
    ready(phone, other)
    assert sorted(Label.objects.current().filter(note="Washed").values_list("episode", flat=True)) == ids(case)

    undo = phone.locator("#toasts").get_by_role("button", name="Undo")
    assert undo.bounding_box()["y"] + undo.bounding_box()["height"] < phone.locator(".verdict").bounding_box()["y"]
    tap_with_the_thumb(undo)
    ready(phone, case[0])
    assert not Label.objects.current().exists()
    expect(note).to_be_in_viewport()  # what would go with the next verdict is never folded away
    expect(note).to_have_value("Washed")


def test_the_queue_is_filtered_judged_and_undone_by_touch(phone, sign_in, admin, live_server, machine):
    sign_in(admin, phone).goto(live_server.url)
    for part in *phone.get_by_role("navigation", name="Main").get_by_role("link").all(), phone.get_by_text("×3"):
        expect(part).to_be_in_viewport(ratio=1)
    phone.get_by_role("button", name="Filters").tap()
    suits_fingers(phone)
    with phone.expect_navigation():
        phone.get_by_label("Sort").select_option("newest")
    expect(phone.get_by_label("Sort")).to_be_visible()
    expect(phone.get_by_label("Severity")).to_be_hidden()

    phone.locator("td.pick").first.tap()
    tap_with_the_thumb(phone.get_by_role("button", name="Confirmed"))
    expect(phone.locator("tbody tr")).to_have_count(1)
    assert Label.objects.current().get().episode == machine.episodes[-1]
    assert phone.locator(".last-step").bounding_box()["y"] < phone.locator("tbody").bounding_box()["y"]
    place = phone.locator("tbody").bounding_box()
    phone.locator("td.pick").tap()
    assert phone.locator("tbody").bounding_box() == place
    phone.get_by_role("button", name="Undo").tap()
    expect(phone.locator("tbody tr")).to_have_count(2)
