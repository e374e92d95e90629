"""What a page says when its requests hang or are cut."""

import pytest
from playwright.sync_api import expect

from monitoring.models import Asset, Job
from tests import plants

pytestmark = pytest.mark.django_db(transaction=True)


def test_the_fleet_page_warns_while_its_requests_hang(sign_in, viewer, live_server):
    page, hanging = sign_in(viewer), []
    page.clock.install()
    page.goto(f"{live_server}/fleet/")
    page.route("**/fleet/", lambda route: hanging.append(route), times=1)
    page.clock.fast_forward(15_000)
    expect(page.locator("#toasts")).to_contain_text("may be out of date")
    Asset.objects.create(slug="pump", name="New pump")
    page.clock.fast_forward(15_000)
    expect(page.locator("#fleet")).to_contain_text("New pump")
    expect(page.locator("#toasts")).to_have_text("")


def test_the_progress_of_a_job_goes_on_after_a_restart_behind_a_proxy(sign_in, admin, asset, live_server):
    Job.objects.update(finished_at=None)
    page = sign_in(admin)
    page.goto(f"{live_server}/manage/jobs/")
    page.route("**/jobs/", lambda route: route.fulfill(status=502))
    expect(page.locator("#toasts")).to_contain_text("cannot be reached")
    Job.objects.update(finished_at=asset.created_at)
    page.unroute("**/jobs/")
    expect(page.get_by_role("table")).to_contain_text("Done")
    expect(page.locator("#toasts")).to_have_text("")


def test_an_upload_that_is_cut_or_stands_still_is_sent_again_with_one_click(sign_in, admin, live_server, tmp_path):
    page, hanging = sign_in(admin), []
    page.clock.install()
    page.goto(f"{live_server}/manage/upload/")
    page.route("**/upload/", lambda route: route.abort("connectionreset"), times=1)
    page.set_input_files("[name=file]", plants.write_csv(plants.readings(hours=1), tmp_path / "pump.csv"))
    expect(page.get_by_role("alert")).to_contain_text("cut off")
    expect(page.locator("#toasts")).to_have_text("")

    page.route("**/upload/", lambda route: hanging.append(route), times=1)
    with page.expect_request("**/upload/"):
        page.get_by_role("button", name="Try again").click()
    expect(page.get_by_role("alert")).to_be_hidden()
    page.clock.fast_forward(30_000)
    expect(page.get_by_role("alert")).to_contain_text("stood still")

    page.get_by_role("button", name="Try again").click()
    expect(page.get_by_role("heading", name="pump.csv")).to_be_visible()
