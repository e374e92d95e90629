"""The manual's links lead somewhere, and its reference names all that a user can type."""

import re
from importlib import import_module
from pathlib import Path

import pytest
from django.core.management import get_commands, load_command_class

from monitoring.collect.configuration import SOURCES, Delivery
from sentinel.api.root import api

ROOT = Path(__file__).parent.parent
DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(DOCS.rglob("*.md"))]
SOURCE_FILES = [file for package in ("sentinel", "review", "monitoring") for file in (ROOT / package).rglob("*.py")]


def read(file):
    return file.read_text(encoding="utf-8")


def prose(page):
    return re.sub(r"(?s)```.*?```", "", read(page))


def links(page):
    """Each as the file that it leads to, and the heading there."""
    targets = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page))
    return [((page.parent / path).resolve() if path else page, anchor) for path, anchor in targets]


def anchors(page):
    """As GitHub makes them from headings."""
    headings = re.findall(r"(?m)^#+ (.+)", prose(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def unnamed(names, page):
    assert names
    text = read(DOCS / "reference" / page)
    return {name for name in names if not re.search(rf"(?<![\w-]){re.escape(name)}(?![\w/-])", text)}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_to_a_file_and_its_heading(page):
    for file, anchor in links(page):
        assert file.exists()
        assert not anchor or anchor in anchors(file)


def test_every_page_and_picture_is_linked_to():
    linked = {file for page in PAGES for file, _ in links(page) if file != page}
    assert {*DOCS.rglob("*.md"), *DOCS.glob("images/*")} <= linked


def test_the_pages_that_the_code_points_to_exist():
    files = [*SOURCE_FILES, *ROOT.glob("benchmarks/**/*.py"), *ROOT.glob("templates/**/*.html"), ROOT / "compose.yaml"]
    pages = {page for file in files for page in re.findall(r"docs/[\w/-]+\.md", read(file))}
    assert pages and not {page for page in pages if not (ROOT / page).exists()}


def test_every_command_and_option_is_named():
    commands = {name for name, app in get_commands().items() if app == "sentinel"}
    helps = [load_command_class("sentinel", name).create_parser("sentinel", name).format_help() for name in commands]
    options = {option for text in helps for option in re.findall(r"(?m)^  (--[\w-]+)", text)}
    assert not unnamed({f"`{name}" for name in commands} | options, "commands.md")


def test_every_variable_of_the_environment_is_named():
    variables = set(re.findall(r'env\.\w+\("([A-Z_]+)"', read(ROOT / "sentinel/settings.py")))
    assert not unnamed(variables, "settings.md")


def test_every_endpoint_is_named():
    """The manual calls each id `{id}`."""
    endpoints = {
        f"{method.upper()} " + re.sub(r"{(?!slug)\w+}", "{id}", path.removeprefix("/api/v1"))
        for path, methods in api.get_openapi_schema()["paths"].items()
        for method in methods
    }
    assert not unnamed(endpoints, "api.md")


def test_every_key_of_the_collector_is_named():
    sources = [getattr(import_module(f"monitoring.collect.{kind}"), title) for kind, title in SOURCES.items()]
    assert not unnamed({key for table in (Delivery, *sources) for key in table.model_fields}, "collect.md")
