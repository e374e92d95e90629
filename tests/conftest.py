import os
import shutil
from pathlib import Path

import pytest
from hypothesis import settings as hypothesis_settings
from playwright.sync_api import expect

from sentinel.cli import STANDALONE
from sentinel.models import Token, User
from tests import plants
from tests.services import broker, postgres  # noqa: F401
from tests.sites import PASSWORD, Site, add_tables, new_site, site  # noqa: F401

ROOT = Path(__file__).parent.parent

hypothesis_settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
hypothesis_settings.load_profile("seeded")
expect.set_options(timeout=30_000)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("SENTINEL_NO_SKIPS"):
        report.outcome, report.longrepr = "failed", f"Nothing may skip here: {report.longrepr}"
    return report


@pytest.fixture(scope="session")
def datasets():
    if not os.environ.get("SENTINEL_DATASETS"):
        pytest.skip("SENTINEL_DATASETS does not name the folder of public data sets")
    return Path(os.environ["SENTINEL_DATASETS"]).resolve()


def user_fixture(username, role):
    @pytest.fixture
    def user(db):
        user = User(username=username, role=role)
        user.set_password(PASSWORD)
        user.save()
        return user

    return user


viewer = user_fixture("viewer", "viewer")
analyst = user_fixture("analyst", "analyst")
second_analyst = user_fixture("second-analyst", "analyst")
admin = user_fixture("admin", "admin")
feed = user_fixture("feed", "feed")


@pytest.fixture
def bearer():
    return lambda user: {"Authorization": f"Bearer {Token.issue(user)}"}


@pytest.fixture
def asset(db):
    return plants.load()


@pytest.fixture
def sentinel(tmp_path, add_tables):  # noqa: F811
    """Run the real command on a site of its own."""

    def sentinel(command, *args, env=None, **options):
        own = Site(tmp_path / "site", **env or {})
        return (own if command in STANDALONE else add_tables(own)).run(command, *args, **options)

    return sentinel


@pytest.fixture(scope="session")
def browser_type_launch_args(browser_type_launch_args):
    chromium = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if not chromium:
        pytest.skip("Chromium is not on PATH")
    return browser_type_launch_args | {"executable_path": chromium}


@pytest.fixture(scope="session")
def browser_context_args(browser_context_args):
    return browser_context_args | {"viewport": {"width": 1366, "height": 768}, "timezone_id": "UTC"}


@pytest.fixture
def sign_in(page, live_server, client):
    """Give a browser page a user's session. A script error on the page fails the test."""
    errors = []

    def sign_in(user, page=page):
        client.cookies.clear()
        client.force_login(user)
        cookie = {"name": "sessionid", "value": client.cookies["sessionid"].value, "url": live_server.url}
        page.context.add_cookies([cookie])
        page.on("pageerror", lambda error: errors.append(error))
        return page

    yield sign_in
    assert not errors
