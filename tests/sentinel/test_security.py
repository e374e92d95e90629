"""Every URL against every role, and against names that try to be markup or formulas."""

import csv
import io
import re
from copy import deepcopy

import pytest
from django.db import transaction
from django.test import Client

from sentinel.models import Token
from tests.everything import Names, one_of_everything, routes

ADMINS = {"admin"}
ANALYSTS, FEEDS = ADMINS | {"analyst"}, ADMINS | {"feed"}
READERS = ANALYSTS | {"viewer"}
SIGNED_IN = READERS | FEEDS
ANYONE = SIGNED_IN | {"nobody"}

# Who may GET, who may POST, and where. A new URL fails the tests until it is listed.
ACCESS = [
    (ANYONE, ANYONE, "/healthz /accounts/login/ /api/v1/ /api/v1/openapi.json"),
    (SIGNED_IN, SIGNED_IN, "/accounts/logout/"),
    (READERS, READERS, "/accounts/me/ /accounts/me/tokens/ /metrics"),
    (READERS, ANALYSTS, "/ /queue/news/ /episodes/*/ /episodes/*/news/ /episodes/*/chart/ /episodes/*/similar/"),
    (READERS, ANALYSTS, "/episodes/*/context/"),
    (READERS, ANALYSTS, "/faults/ /cases/*/ /summary/ /now/ /fleet/ /assets/*/ /assets/*/chart/"),
    (
        READERS,
        ANALYSTS,
        "/api/v1/{assets,assets/*,assets/*/scores,cases,cases/*,cases/*/labels,episodes,episodes/*,episodes/*/labels}",
    ),
    (ANALYSTS, {"analyst"}, "/api/v1/labels/*/undo"),  # only the label's own reviewer
    (
        ANALYSTS,
        ANALYSTS,
        "/episodes/assign/ /episodes/take-out/ /labels/undo/ /assets/*/shelve/ /shelves/*/lift/",
    ),
    (READERS, FEEDS, "/api/v1/assets/*/readings"),
    (FEEDS | ANALYSTS, FEEDS | ANALYSTS, "/api/v1/assets/*/episodes"),
    (FEEDS, FEEDS, "/api/v1/readings"),
    (ADMINS, ADMINS, "/export/ /api/v1/export /manage/ /manage/{new,together,upload,upload/*,jobs,jobs/*}/"),
    (ADMINS, ADMINS, "/manage/{audit,reasons,reviews,groups,groups/*/delete,groups/*/capacity,people}/"),
    (ADMINS, ADMINS, "/manage/{attention,upload/*/fleet,fleets/*,groups/*/settings}/"),
    (ADMINS, ADMINS, "/manage/people/*/{,activity/,tokens/} /manage/notifications/{,*/,*/test/,*/remove/}"),
    (ADMINS, ADMINS, "/manage/assets/*/{,service/,work/,data/,data/*/,signals/,training/,training/series/}"),
    (ADMINS, ADMINS, "/manage/assets/*/{threshold,evaluation,events/remove,events/*/remove,versions,versions/*}/"),
    (ADMINS, ADMINS, "/manage/assets/*/{models/,models/*/promote/,models/*/discard/}"),
    (ADMINS, ADMINS, "/manage/assets/*/{maintenance,concerns}/ /manage/{assets/*/signals,groups/*}/tag-list/"),
    (ANALYSTS, ANALYSTS, "/assets/*/{maintenance/,maintenance/*/end/,maintenance/*/remove/}"),
]
HOSTILE = '="><a href="/pwn">x</a>'  # short enough for a unit


def expand(pattern):
    before, choices, after = re.fullmatch(r"([^{]*)\{?([^}]*)\}?(.*)", pattern).groups()
    return [before + choice + after for choice in choices.split(",")]


ROUTES = {route: (get, post) for get, post, text in ACCESS for pattern in text.split() for route in expand(pattern)}


@pytest.fixture
def urls(admin, analyst, second_analyst):
    """With HOSTILE wherever people can put text."""
    return one_of_everything(Names(*[HOSTILE] * len(Names._fields)), admin, analyst, second_analyst)


def client_of(user, **options):
    client = Client(headers={"Authorization": f"Bearer {Token.issue(user)}"} if user else {}, **options)
    if user:
        client.force_login(user)
    return client


def attempt(client, method, url):
    """Make a request and take back whatever it did."""
    cookies = deepcopy(client.cookies)
    with transaction.atomic():
        response = client.get(url) if method == "GET" else client.post(url, {"note": "a form with one field"})
        transaction.set_rollback(True)
    client.cookies = cookies
    return response


def test_every_url_is_listed():
    assert set(routes()) == set(ROUTES)


def test_every_url_admits_exactly_its_roles(urls, admin, analyst, viewer, feed):
    clients = {user.role: client_of(user) for user in (admin, analyst, viewer, feed)} | {"nobody": client_of(None)}
    wrong = []
    for route, roles in ROUTES.items():
        for method, allowed in zip(("GET", "POST"), roles, strict=True):
            answers = {role: attempt(client, method, urls[route]) for role, client in clients.items()}
            for role, answer in answers.items():
                status = answer.status_code
                refused = status in (401, 403) or answer.get("Location", "").startswith("/accounts/login/?")
                if status == 405 and answers["admin"].status_code == 405:
                    continue
                if refused == (role in allowed) or (status == 404 and route != "/api/v1/"):
                    wrong.append((method, route, role, status))
    assert not wrong


def test_a_session_opens_no_api_and_changes_nothing_without_its_csrf_token(urls, admin):
    client = Client(enforce_csrf_checks=True)
    client.force_login(admin)
    for route in ROUTES.keys() - {"/api/v1/", "/api/v1/openapi.json"}:
        expected = (401, 405) if route.startswith("/api/") else (403,)
        assert client.post(urls[route]).status_code in expected, route


def test_a_leaver_is_shut_out_at_once(analyst):
    client = client_of(analyst)
    analyst.is_active = False
    analyst.save()
    assert client.get("/").status_code == 302
    assert client.get("/api/v1/episodes").status_code == client.get("/metrics").status_code == 401


def test_text_stays_text_on_every_page_and_its_charts(urls, admin, sign_in, browser, live_server):
    """In a browser that ignores the content security policy, so that the policy hides no fault."""
    client, showing = client_of(admin), 0
    with browser.new_context(bypass_csp=True) as context:
        page = sign_in(admin, context.new_page())
        for url in urls.values():
            response = client.get(url)
            if response.status_code == 200 and response["Content-Type"].startswith("text/html"):
                assert "default-src 'self'" in response["Content-Security-Policy"]
                assert not re.search(r'<a href=\W*/pwn|(?:src|href)="(?:https?:)?//', response.text), url
                page.goto(live_server.url + url, wait_until="networkidle" if "plotly" in response.text else "load")
                assert not page.locator('a[*|href$="/pwn"]').count(), url
                showing += HOSTILE in page.inner_text("body")
    assert showing > 20


@pytest.mark.parametrize("per", ["label", "window"])
def test_no_cell_of_an_export_is_a_formula(urls, admin, per):
    text = client_of(admin).get(f"/api/v1/export?per={per}").getvalue().decode("utf-8-sig")
    cells = [cell for row in csv.reader(io.StringIO(text)) for cell in row]
    assert any(HOSTILE in cell for cell in cells)
    assert not [cell for cell in cells if cell.startswith(("=", "+", "@", "\t"))]


def test_odd_query_strings_get_no_server_error(urls, admin):
    client = client_of(admin)
    names = "asset,group,q,page,signal,statistic,start,end,mark,lead,grade,show,sort,after"
    for value in ("\0", "9" * 30, "-1", "²", "0001-01-01", "9999-12-31T23:59", "nan", HOSTILE):
        for url in urls.values():
            assert client.get(url, dict.fromkeys(names.split(","), value)).status_code < 500, (url, value)
