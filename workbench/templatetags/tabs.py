"""The two rows of tabs on the admin's pages."""

from django import template
from django.template import RequestContext
from django.utils.html import format_html_join

from monitoring.models import Asset

register = template.Library()


def links(context: RequestContext, root: str, first: str, others: str) -> str:
    """The first tab is at `root` and each other one below it. A page belongs to the tab above it."""
    tabs = {root: first} | {f"{root}{name.lower()}/": name for name in others.split()}
    current = max((path for path in tabs if context.request.path.startswith(path)), key=len, default=root)
    rows = ((path, "page" if path == current else "false", name) for path, name in tabs.items())
    return format_html_join("", '<a href="{}" aria-current="{}">{}</a>', rows)


@register.simple_tag(takes_context=True)
def manage_tabs(context: RequestContext) -> str:
    return links(context, "/manage/", "Assets", "Groups Jobs Reviews Reasons Notifications People Audit")


@register.simple_tag(takes_context=True)
def asset_tabs(context: RequestContext, asset: Asset) -> str:
    others = "Data Signals Threshold Evaluation Models Maintenance Versions"
    return links(context, f"/manage/assets/{asset.slug}/", "Overview", others)
