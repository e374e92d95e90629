import csv

from playwright.sync_api import expect


def test_a_real_file_becomes_an_exported_label(site, page, datasets):
    """The server's own worker scores a real air leak, sent as a feed would send it."""
    header, *lines = (datasets / "metropt3/healthy_then_leak.csv").read_text().splitlines(keepends=True)
    healthy = site.folder / "healthy.csv"
    healthy.write_text("".join([header, *(line for line in lines if line < "2020-09-01")]))
    api = site.add_user("admin", "admin")
    site.run("load", "compressor", healthy, "--train-until", "2020-08-31 12:00")
    leak = "".join([header, *(line for line in lines if line >= "2020-09-01")])
    assert api.post("assets/compressor/readings", data=leak, headers={"Content-Type": "text/csv"}).ok
    api.caught_up("compressor")

    site.sign_in(page, "admin")
    expect(page.locator("tbody tr").first).to_contain_text("1 Sep 2020")
    page.locator("tbody a").first.click()
    expect(page.locator("[value=confirmed][aria-disabled=false]")).to_be_visible()
    judged = page.url
    page.get_by_label("Note").fill("=air leak")
    page.keyboard.press("Escape")
    page.keyboard.press("c")
    page.wait_for_url(lambda url: url != judged)

    page.goto(f"{site.url}/export/")
    with page.expect_download() as download:
        page.get_by_role("button", name="Download").click()
    text = download.value.path().read_text()
    [row] = csv.DictReader(text.splitlines())
    assert (row["asset"], row["label"], row["note"], row["reviewer"]) == (
        "compressor",
        "confirmed",
        "'=air leak",
        "admin",
    )
    assert row["start"] < "2020-09-01T05" and row["end"] > "2020-09-02"
    assert "DV_pressure" in row["top_signals"].split("|")
    assert site.run("export").stdout == text
