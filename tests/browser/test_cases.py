import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from monitoring import outside
from monitoring.models import Asset
from review.models import NEW_NORMAL, Label
from tests.cases import Machine, at, blips, ids
from tests.desk import label

NAME = "Cooling water booster pump P-1203B"


@pytest.fixture
def machine(transactional_db):
    """A case of three, a milder one like them that lasts longer, and a change that goes on."""
    machine = Machine([*blips(54, 60, 66), *blips(72, step=1.5, length=8), ("current", 90, 200, 1)], 94)
    Asset.objects.update(name=NAME)
    return machine


def ready(page, episode):
    expect(page.locator(f'[data-episode="{episode.pk}"] [value=benign][aria-disabled=false]')).to_be_visible()


def labelled():
    return sorted(Label.objects.current().values_list("episode", flat=True))


def test_one_key_answers_a_case_one_undoes_it_and_one_accepts_a_new_normal(sign_in, analyst, live_server, machine):
    first, second, third, longer, lasting = machine.episodes
    page = sign_in(analyst)
    page.goto(f"{live_server.url}{first.get_absolute_url()}?sort=oldest")
    page.get_by_role("button", name="Take out").nth(1).press("Enter")
    expect(page.get_by_role("link", name="Case of 2")).to_be_visible()
    ready(page, first)
    for part in "[value=benign]", "[data-intensity]", "[data-lane] >> nth=0", ".members button >> nth=0":
        expect(page.locator(part)).to_be_in_viewport(ratio=1)
    place = page.locator("[value=benign]").bounding_box()

    page.keyboard.press("b")
    ready(page, second)
    assert labelled() == ids([first, third])
    page.keyboard.press("z")
    ready(page, first)
    assert labelled() == []

    page.keyboard.press("b")
    ready(page, second)
    page.keyboard.press("j")
    ready(page, longer)
    expect(page.locator(".episode-notice")).to_contain_text("Like 2 benign episodes, but lasting")
    label(second, analyst, "benign")
    page.evaluate("Desk.news()")
    expect(page.locator(".episode-notice")).to_contain_text("Like 3 benign episodes")
    page.keyboard.press("j")
    ready(page, lasting)
    assert page.locator("[value=benign]").bounding_box() == place
    page.keyboard.press("m")
    ready(page, longer)
    assert Label.objects.get(reason=NEW_NORMAL).episode == lasting


@pytest.mark.parametrize(("scheme", "width"), [("light", 1366), ("dark", 390)])
def test_the_pages_of_cases_are_accessible_and_fit(new_context, sign_in, admin, live_server, machine, scheme, width):
    first, *_, longer, _ = machine.episodes
    label(longer, admin, "unclear")
    alert, _ = outside.post(machine.asset, outside.Alert("analyser", at(85), signals=("pressure",), note="Noise"))
    label(alert, admin, "confirmed", note="Heard it too")
    page = sign_in(admin, new_context(color_scheme=scheme, has_touch=width < 1000).new_page())
    page.set_viewport_size({"width": width, "height": 768})
    episodes = first.get_absolute_url(), alert.get_absolute_url(), f"/cases/{alert.triage.case_id}/"
    for path in "/", *episodes, "/faults/", "/summary/?start=2024-05-01", "/manage/reviews/", "/fleet/":
        page.goto(live_server.url + path)
        violations = Axe().run(page).response["violations"]
        serious = [each for each in violations if each["impact"] in ("serious", "critical")]
        assert [(each["id"], each["nodes"][0]["html"]) for each in serious] == [], path
        assert page.evaluate("document.documentElement.scrollWidth") <= width, path
