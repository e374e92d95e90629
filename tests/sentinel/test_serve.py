import os
import re
import socket
import stat
from pathlib import Path

import pytest
import requests

from tests import plants
from tests.sites import all_ended, children, eventually

LIKE_WINDOWS = """
import select, billiard
billiard.set_start_method("spawn")
del select.poll, select.epoll
"""


def sign_in(url, name, password, **headers):
    session = requests.Session()
    session.headers.update(headers)
    token = session.get(f"{url}/accounts/login/", allow_redirects=False).cookies["csrftoken"]
    form = {"username": name, "password": password, "csrfmiddlewaretoken": token}
    return session.post(f"{url}/accounts/login/", form, cookies={"csrftoken": token}, allow_redirects=False)


def first_password(site):
    return re.search(r"password: (\w+)", site.log.read_text())[1]


def answer_to_headers(site, *lines):
    """What the server says to a request's headers, before any of its body is sent."""
    with socket.create_connection(("127.0.0.1", site.port), timeout=60) as connection:
        connection.sendall("\r\n".join(["POST /manage/upload/ HTTP/1.1", "Host: localhost", *lines, "", ""]).encode())
        connection.shutdown(socket.SHUT_WR)
        return connection.recv(100)


def test_the_first_start_makes_an_admin_whose_password_is_shown_once(new_site):
    site = new_site(untouched=True).start()
    password = first_password(site)
    assert sign_in(site.url, "admin", password).status_code == 302
    assert {stat.S_IMODE((site.folder / name).stat().st_mode) for name in ("secret_key", "sentinel.sqlite3")} == {0o600}
    workers = children(site.server)
    eventually(lambda: all(Path(f"/proc/{pid}/fd/0").readlink() == Path(os.devnull) for pid in workers))
    site.server.terminate()
    assert site.server.wait() == 0
    eventually(lambda: all_ended(workers))
    site.start("--web-only")
    assert site.log.read_text().count("password: ") == 2  # the second time, only how to set a forgotten one
    assert site.log.read_text().count(password) == 1
    assert sign_in(site.url, "admin", password).status_code == 302
    assert "Traceback" not in site.log.read_text()


def test_a_default_site_is_private_and_compact(new_site):
    site = new_site(untouched=True).start("--web-only")
    with pytest.raises(requests.ConnectionError):
        requests.get(f"http://127.0.0.2:{site.port}/healthz")
    assert "SENTINEL_HOSTS" in requests.get(f"{site.url}/healthz", headers={"Host": "other.example"}).text
    assert "already in use" in site.run("serve", "--port", site.port, check=False).stderr

    page = requests.get(f"{site.url}/accounts/login/")
    script = requests.get(site.url + re.search(r'src="(/static/app\.\w+\.js)', page.text)[1])
    plotly = requests.get(f"{site.url}/static/plotly/plotly.min.js")
    assert {response.headers["Content-Encoding"] for response in (page, script, plotly)} == {"gzip"}
    assert "immutable" in script.headers["Cache-Control"] and "immutable" not in plotly.headers["Cache-Control"]

    session = f"Cookie: sessionid={sign_in(site.url, 'admin', first_password(site)).cookies['sessionid']}"
    assert b" 413 " in answer_to_headers(site, "Content-Length: 2000000000")
    assert answer_to_headers(site, "Content-Length: 2000000000", session) == b""  # it waited for the body
    assert b" 413 " in answer_to_headers(site, "Content-Length: 5000000000", session)


def test_behind_a_tls_proxy_cookies_are_secure_and_a_stranger_locks_out_only_themselves(new_site):
    site = new_site(SENTINEL_URL="https://sentinel.example").start("--web-only")
    assert "no issues" in site.run("check", "--deploy", "--fail-level", "WARNING").stdout
    assert requests.get(f"{site.url}/", allow_redirects=False).headers["Location"].startswith("https://")

    def attempt(password, address):
        proxy = {"Host": "sentinel.example", "X-Forwarded-Proto": "https", "X-Forwarded-For": f"192.0.2.7, {address}"}
        return sign_in(site.url, "admin", password, Origin="https://sentinel.example", **proxy)

    assert [attempt("a guess", "192.0.2.1").status_code for _ in range(5)] == [200, 200, 200, 200, 429]
    assert attempt(first_password(site), "192.0.2.1").status_code == 429
    welcome = attempt(first_password(site), "192.0.2.7")
    assert welcome.status_code == 302 and "Strict-Transport-Security" in welcome.headers
    assert all(cookie.secure for cookie in welcome.cookies)


@pytest.mark.parametrize(("proxies", "status"), [("192.0.2.1, 127.0.0.0/8", 200), ("192.0.2.0/24,::1", 301)])
def test_only_proxies_in_the_listed_ranges_are_believed(new_site, proxies, status):
    site = new_site(SENTINEL_URL="https://sentinel.example", SENTINEL_PROXY=proxies).start("--web-only")
    page = requests.get(f"{site.url}/accounts/login/", headers={"X-Forwarded-Proto": "https"}, allow_redirects=False)
    assert page.status_code == status


def test_an_upload_takes_no_room_in_the_systems_temporary_folder(new_site, tmp_path):
    (system := tmp_path / "system").mkdir()
    site = new_site(TMPDIR=str(system)).start("--web-only")
    cookies = sign_in(site.url, "admin", first_password(site)).cookies
    os.utime(system, (0, 0))
    form, content = {"csrfmiddlewaretoken": cookies["csrftoken"]}, b"time,a\n" + b"2024-05-01,1\n" * 300_000
    file = {"file": ("big.csv", content)}
    requests.post(f"{site.url}/manage/upload/", form, files=file, cookies=cookies, allow_redirects=False)
    assert [path.read_bytes() for path in (site.folder / "uploads").iterdir()] == [content]
    assert system.stat().st_mtime == 0 and not any((site.folder / "temp").iterdir())


@pytest.mark.parametrize("set_up", ["one machine", "redis", "redis without fork or poll"])
def test_a_feed_alone_gets_trained_and_scored_until_it_goes_quiet(request, new_site, tmp_path, set_up):
    env = {"REDIS_URL": request.getfixturevalue("broker").url} if "redis" in set_up else {}
    if "without" in set_up:
        (tmp_path / "sitecustomize.py").write_text(LIKE_WINDOWS)
        env["PYTHONPATH"] = str(tmp_path)
    site = new_site(**env)
    api = site.add_user("admin", "admin")
    site.python("""
from datetime import timedelta
from monitoring.engine.times import MINUTE
training = {"detector": "mad", "window": 5 * MINUTE}
Asset.objects.create(slug="pump", silence=timedelta(seconds=1), first_settings={"training": training})
""")
    site.start()
    readings = plants.readings(hours=62 + 4 / 60)  # it stops in a fault, a minute before a window's end
    api.feed("pump", readings.to_pandas())
    eventually(lambda: [each["end"] for each in api.get("episodes").json()["items"]] == ["2024-05-03T14:05:00Z"])
    assert not any("torch" in path.read_text() for path in Path(f"/proc/{site.server.pid}").glob("maps"))


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("SENTINEL_SECRET_KEY", "secret"),
        ("SENTINEL_HOSTS", "*"),
        ("SENTINEL_URL", "sentinel.example"),
        ("SENTINEL_RETENTION_DAYS", "1"),
        ("SENTINEL_RETENTION_DAYS", "a year"),
        ("SENTINEL_DATA_DIR", "/dev/null/data"),
        ("DATABASE_URL", "mysql://127.0.0.1/sentinel"),
        ("DATABASE_URL", "postgresql://me:hunter2/sentinel"),
        ("REDIS_URL", "localhost"),
        ("REDIS_URL", "redis://:hunter2/0"),
        ("SENTINEL_PROXY", "the proxy"),
    ],
)
def test_an_unsafe_or_mistyped_setting_is_refused_by_name(sentinel, name, value):
    done = sentinel("worker", env={name: value}, check=False)
    assert done.returncode and name in done.stderr and "hunter2" not in done.stderr


def test_a_database_that_may_forget_commits_is_refused(sentinel, postgres):
    env = {"DATABASE_URL": postgres.new_database(), "PGOPTIONS": "-c synchronous_commit=off"}
    assert "synchronous_commit off" in sentinel("worker", env=env, check=False).stderr
