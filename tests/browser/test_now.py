import numpy as np
from axe_playwright_python.sync_playwright import Axe
from django.utils import timezone
from playwright.sync_api import expect

from monitoring import assets
from monitoring.engine.frame import Frame
from monitoring.engine.times import micros
from tests.desk import send
from tests.limits import set_limits


def test_on_a_phone_a_breach_appears_by_itself_and_is_confirmed_before_any_training(
    transactional_db, sign_in, analyst, live_server
):
    pump = assets.add("Boiler feed pump", None, None, awaits_person=True, criticality="high")
    set_limits(pump, "bearing", high=90, unit="°C")
    page = sign_in(analyst)
    page.set_viewport_size({"width": 390, "height": 844})
    page.clock.install()
    page.goto(f"{live_server.url}/now/")
    expect(page.get_by_text("No episode is going on")).to_be_visible()

    for value in (103.0, 97.0):
        send(pump, Frame(np.array([micros(timezone.now())]), {"bearing": np.array([value])}))
        page.clock.fast_forward(11_000)
        expect(page.locator("#now")).to_contain_text(f"{value:.0f} °C")
    assert not Axe().run(page).violations_count

    page.get_by_role("link", name="limit of 90 °C").click()
    page.locator("[value=confirmed][aria-disabled=false]").click()
    page.wait_for_url(f"{live_server.url}/")
    page.get_by_role("link", name="Now", exact=True).click()
    expect(page.locator("#now")).to_contain_text("Confirmed")
    page.goto(f"{live_server.url}{pump.episodes.get().triage.case.get_absolute_url()}")
    expect(page.get_by_role("main")).to_contain_text("passed its limit of 90 °C")
