import re
from datetime import date, timedelta

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from review.models import Label
from tests.desk import add_cases, label, ranked, triage


@pytest.fixture
def episodes(transactional_db, asset):
    return ranked(asset)


@pytest.fixture
def desk(sign_in, analyst, live_server, episodes):
    """An analyst's page, at the queue."""
    page = sign_in(analyst)
    page.goto(live_server.url)
    yield page
    page.close()


def shows(page, episode):
    """Wait until the episode is drawn and takes a verdict."""
    ready = page.locator(f'[data-episode="{episode.pk}"] [value=benign][aria-disabled=false]')
    expect(ready).to_be_visible()
    expect(page.locator(".episode .main-svg").first).to_be_visible()
    expect(page).to_have_url(re.compile(episode.get_absolute_url()))


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def lose_the_answer(route):
    route.fetch()
    route.abort()


def verdicts():
    return list(Label.objects.current().order_by("pk").values_list("episode", "verdict"))


def test_keys_clear_the_queue_and_undo_goes_back(desk, episodes):
    first, second, third = episodes
    press(desk, "j", "j", "k", "Enter")
    shows(desk, first)
    for part in "[value=confirmed]", "[value=unclear]", "[value=benign]", "[data-intensity]", "[data-lane] >> nth=0":
        expect(desk.locator(part)).to_be_in_viewport(ratio=1)
    press(desk, "n", *"cubz", "Escape", "1", "w", *"WO-7", "Enter", "?")
    expect(desk.get_by_role("dialog")).to_contain_text("Undo your last verdict")
    press(desk, "b", "Escape", "c")
    shows(desk, second)
    assert Label.objects.values_list("note", "reason", "work_order").get() == ("cubz", "Start-up", "WO-7")
    assert Label.objects.get().seconds_spent > 0
    press(desk, "z")
    shows(desk, first)
    expect(desk.get_by_label("Note")).to_have_value("cubz")
    press(desk, "b", "z")
    expect(desk.get_by_text("Undone. Benign")).to_be_visible()
    shows(desk, first)
    for key, following in ("u", second), ("j", third), ("b", second):
        press(desk, key)
        shows(desk, following)
    press(desk, "c")
    expect(desk.get_by_text("Nothing to review")).to_be_visible()
    assert verdicts() == [(first.pk, "unclear"), (third.pk, "benign"), (second.pk, "confirmed")]
    desk.wait_for_load_state()
    add_cases(first, 2)
    expect(desk.locator("tbody tr")).to_have_count(2)


def test_presses_while_a_verdict_is_on_its_way_label_nothing_unseen(desk, episodes):
    press(desk, "Enter")
    shows(desk, episodes[0])
    held = []
    desk.route(
        "**/episodes/*/", lambda route: held.append(route) if route.request.method == "POST" else route.fallback()
    )
    desk.keyboard.down("b")
    press(desk, "c", "u")
    desk.wait_for_timeout(400)
    press(desk, "c")
    [route] = held
    route.fallback()
    shows(desk, episodes[1])
    desk.keyboard.down("b")  # still held down
    press(desk, "j")
    shows(desk, episodes[2])
    assert (verdicts(), len(held)) == ([(episodes[0].pk, "benign")], 1)


def test_a_verdict_whose_answer_is_lost_says_so_and_is_stored_once(desk, episodes):
    press(desk, "Enter")
    shows(desk, episodes[0])
    desk.route(desk.url, lose_the_answer, times=1)
    press(desk, "n", *"hiss", "Escape", "c")
    expect(desk.get_by_role("alert")).to_contain_text("Not saved")
    shows(desk, episodes[0])
    press(desk, "c")
    shows(desk, episodes[1])
    assert Label.objects.get().note == "hiss"

    desk.context.clear_cookies(name="sessionid")
    press(desk, "b")
    expect(desk.get_by_role("alert")).to_contain_text("signed out")
    assert Label.objects.count() == 1


def test_an_undo_tried_again_after_a_lost_answer_undoes_no_second_verdict(desk, episodes):
    press(desk, "Enter")
    for episode in episodes[:2]:
        shows(desk, episode)
        press(desk, "c")
    shows(desk, episodes[2])
    desk.route("**/labels/undo/", lose_the_answer, times=1)
    press(desk, "z")
    expect(desk.get_by_role("alert")).to_contain_text("Not saved")
    shows(desk, episodes[2])
    press(desk, "z")
    expect(desk.get_by_text("undone already")).to_be_visible()
    assert verdicts() == [(episodes[0].pk, "confirmed")]


def test_the_verdict_just_given_shows_among_the_next_episodes_similar_ones(desk, episodes, live_server):
    [twin] = add_cases(episodes[2], 1)
    with desk.expect_response(f"**{twin.get_absolute_url()}"):
        desk.goto(live_server.url + episodes[2].get_absolute_url())
    shows(desk, episodes[2])
    press(desk, "n", *"hiss", "Escape", "c")
    shows(desk, twin)
    expect(desk.get_by_role("region", name="Similar reviewed episodes")).to_contain_text("hiss")


def test_a_bulk_verdict_that_meets_an_expired_session_says_so_and_keeps_its_note(desk, sign_in, analyst, live_server):
    press(desk, "x", "n", *"preview", "Escape")
    desk.context.clear_cookies(name="sessionid")
    press(desk, "b")
    desk.wait_for_url("**/login/**")
    sign_in(analyst).goto(live_server.url)
    expect(desk.get_by_text("Your verdict was not saved")).to_be_visible()
    expect(desk.get_by_label("Note")).to_have_value("preview")


def test_new_episodes_are_announced_and_bulk_acts_on_the_rows_picked(desk, episodes):
    press(desk, "x", "j", "j", "x", "n", *"preview")
    row = desk.locator("tr.current")
    before = row.bounding_box()
    add_cases(episodes[0], 3)
    desk.evaluate("Desk.news()")
    expect(desk.get_by_role("link", name="3 new")).to_be_visible()
    assert (row.bounding_box(), desk.locator("tbody tr").count()) == (before, 3)
    press(desk, "Escape", "b")
    expect(desk.get_by_text("Benign: 2 episodes")).to_be_visible()
    assert verdicts() == [(episodes[0].pk, "benign"), (episodes[2].pk, "benign")]
    assert set(Label.objects.values_list("bulk", "note")) == {(True, "preview")}
    desk.wait_for_load_state()
    press(desk, "z")
    expect(desk.locator("tbody tr")).to_have_count(6)


def test_the_second_analyst_is_told_and_the_disagreement_is_listed(desk, episodes, second_analyst):
    press(desk, "Enter")
    shows(desk, episodes[0])
    press(desk, "n", *"draft")
    label(episodes[0], second_analyst, "confirmed")
    desk.evaluate("Desk.news()")
    expect(desk.get_by_text("Confirmed by second-analyst")).to_be_visible()
    expect(desk.get_by_label("Note")).to_have_value("draft")
    press(desk, "Escape", "b")
    expect(desk.get_by_text("Both opinions are kept")).to_be_visible()
    shows(desk, episodes[1])
    press(desk, "q")
    desk.get_by_role("link", name="Disagreements 1").click()
    expect(desk.locator(f"#episode-{episodes[0].pk}")).to_contain_text("Disputed")


def test_an_episode_can_be_put_off_assigned_and_shelved(desk, episodes):
    first, second, third = episodes
    press(desk, "Enter")
    shows(desk, first)
    desk.get_by_label("If unclear, come back").fill(str(date.today() + timedelta(days=3)))
    desk.get_by_role("button", name="Benign").click()
    expect(desk.get_by_role("alert")).to_contain_text("Only an unclear episode comes back")
    desk.get_by_role("button", name="Unclear").click()
    shows(desk, second)
    press(desk, "n", *"kept", "Escape", "a", "a", "Tab", "Enter")
    expect(desk.locator("summary").first).to_have_text("Assigned to analyst")
    expect(desk.get_by_label("Note")).to_have_value("kept")
    press(desk, "j")
    shows(desk, third)
    press(desk, "s", "Tab", *"loose", "Enter")
    expect(desk.get_by_role("link", name="Shelved 1")).to_be_visible()
    desk.get_by_label("Mine").check()
    expect(desk).to_have_url(re.compile(r"/\?mine=on$"))
    expect(desk.locator("tbody tr")).to_have_id(f"episode-{second.pk}")
    assert triage(first).wakes_at.date() == date.today() + timedelta(days=3)


def test_the_forms_work_without_scripts(new_context, sign_in, analyst, live_server, episodes):
    page = sign_in(analyst, new_context(java_script_enabled=False).new_page())
    page.goto(live_server.url + episodes[0].get_absolute_url())
    page.get_by_label("Work order").press("Enter")
    page.get_by_role("button", name="Confirmed").click()
    page.get_by_role("link", name="← Queue").click()
    page.get_by_label("Pick compressor").last.check()
    page.get_by_role("button", name="Benign").click()
    expect(page.locator("tbody tr")).to_have_count(1)
    assert verdicts() == [(episodes[0].pk, "confirmed"), (episodes[2].pk, "benign")]


@pytest.mark.parametrize(("scheme", "width", "height"), [("light", 1366, 768), ("dark", 768, 1024)])
def test_the_pages_are_accessible_and_fit_in_the_users_zone(
    new_context, sign_in, admin, live_server, episodes, scheme, width, height
):
    label(episodes[1], admin, "benign", note="Seen before", reason="Start-up")
    admin.timezone = "Asia/Kolkata"
    admin.save()
    context = new_context(color_scheme=scheme, has_touch=width < 1000)
    page = sign_in(admin, context.new_page())
    page.set_viewport_size({"width": width, "height": height})
    for path in "/export/", episodes[1].get_absolute_url(), "/?view=all":
        page.goto(live_server.url + path)
        if "view" in path:
            page.get_by_label("Pick compressor, 3 May 2024, 17:30").check()
        violations = Axe().run(page).response["violations"]
        assert [each for each in violations if each["impact"] in ("serious", "critical")] == [], path
        assert page.evaluate("document.documentElement.scrollWidth") <= width, path
