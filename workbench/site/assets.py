"""The list of assets, and one asset's overview: its name, its group, and what it needs next."""

from typing import Any

from django import forms
from django.contrib import messages
from django.db import transaction
from django.db.models import Exists, OuterRef, ProtectedError, Q, QuerySet
from django.db.models.functions import Lower
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone
from django.views.decorators.http import require_POST

from monitoring import assets, monitors, problems
from monitoring.engine.errors import Refusal
from monitoring.models import Asset, AuditEntry, Group, Job
from monitoring.models.base import to_json
from review import labels
from workbench.forms import ReasonForm, posted, status
from workbench.pages import Request, administer, asset_or_404, page_of, refusals_as_messages
from workbench.site.forms import AssetForm, ReadingForm
from workbench.site.jobs import work_on
from workbench.tuning.cuts import give_cut, shared_cut

PAGE = 100
STATES = {
    "": Q(retired_at=None),
    "untrained": Q(retired_at=None, monitor=None),
    "retired": Q(retired_at__isnull=False),
}


class FilterForm(forms.Form):
    q = forms.CharField(label="Name", required=False)
    group = forms.ModelChoiceField(Group.objects.all(), required=False, empty_label="All groups")
    state = forms.ChoiceField(
        choices={"": "In service", "untrained": "Not trained yet", "retired": "Retired"}, required=False
    )

    def assets(self) -> QuerySet[Asset]:
        if not self.is_valid():
            return Asset.objects.none()
        text, group, state = (self.cleaned_data[name] for name in ("q", "group", "state"))
        found = Asset.objects.filter(STATES[state], Q(name__icontains=text) | Q(slug__icontains=text))
        return found.filter(group=group) if group else found


def add(form: AssetForm, author: Any, **fields: Any) -> Asset:
    asset, _ = assets.get_or_create(form.cleaned_data["name"], **fields)
    AuditEntry.record(author, "added an asset", asset)
    set_group(asset, form.cleaned_data["group"], author)
    return asset


def awaits_person(asset: Asset) -> bool:
    """Whether its first training is for an admin to start."""
    return asset.monitor_id is None and asset.first_settings is None


@transaction.atomic
def set_group(asset: Asset, group: Group | None, author: Any) -> None:
    if group != asset.group:
        if cut := shared_cut(group):
            give_cut(asset, cut, author, f"Joined {group}, and took its severity cut")
        Asset.objects.filter(pk=asset.pk).update(group=group)
        AuditEntry.record(author, "moved an asset", asset, f"{asset.group or 'no group'} → {group or 'no group'}")


def set_retired(asset: Asset, retired: bool, author: Any) -> None:
    if retired != bool(asset.retired_at):
        Asset.objects.filter(pk=asset.pk).update(retired_at=timezone.now() if retired else None)
        AuditEntry.record(author, "retired an asset" if retired else "brought back an asset", asset)


@transaction.atomic
def delete(asset: Asset, author: Any) -> None:
    """Only for a false start. Once an asset has a monitor it is retired instead, so that its history stays."""
    asset = assets.lock(asset)
    if asset.jobs.pending().exists():
        raise Refusal(f"A job on {asset} has not finished. Wait for it, then delete the asset.")
    keeps_history = Refusal(f"{asset} has a monitor or labels, which are never deleted. Retire it instead.")
    if asset.monitor_id:
        raise keeps_history
    try:
        asset.delete()
    except ProtectedError:
        raise keeps_history from None
    AuditEntry.record(author, "deleted an asset", asset, f"{asset.readings:,} readings")


def reasons_to_retrain(asset: Asset) -> list[str]:
    if not asset.monitor or asset.jobs.pending().filter(kind=Job.Kind.TRAIN).exists():
        return []
    model = asset.monitor.model
    reasons = {
        "Readings in the training range have changed": model.outdated,
        "Signal settings have changed": set(monitors.declared_signals(asset)) != set(model.training.signals),
    }
    return [reason for reason, holds in reasons.items() if holds]


def notices(asset: Asset) -> dict[str, Any]:
    """The context of notices.html: the work that is under way or has failed, and the offer to retrain."""
    reasons = reasons_to_retrain(asset)
    return {"work": work_on(asset), "outdated": reasons, "retrain": ReasonForm(initial={"reason": "; ".join(reasons)})}


@administer
def listing(request: Request) -> HttpResponse:
    form, jobs = FilterForm(request.GET), Job.objects.filter(asset=OuterRef("pk"))
    found = form.assets().select_related("group", "monitor__model").defer("monitor__model__layout_json")
    found = found.annotate(working=Exists(jobs.pending()), job_failed=Exists(jobs.failed()))
    page = page_of(request, found.order_by(Lower("name"), "pk"), PAGE)
    context = {"form": form, "page": page, "any": bool(page) or Asset.objects.exists()}
    return render(request, "workbench/site/assets.html", context)


@administer
def create(request: Request) -> HttpResponse:
    naming, reading = AssetForm(posted(request)), ReadingForm(posted(request), initial={"timezone": "UTC"})
    if naming.is_valid() and reading.is_valid():
        return redirect("manage-asset", add(naming, request.user, read_options=to_json(reading.options())).slug)
    context = {"naming": naming, "reading": reading}
    return render(request, "workbench/site/new.html", context, status=status(naming, reading))


@administer
def overview(request: Request, slug: str) -> HttpResponse:
    asset = asset_or_404(slug)
    form, retrain = AssetForm(posted(request, "asset"), asset=asset), ReasonForm(posted(request, "retrain"))
    if form.is_valid():
        if (name := form.cleaned_data["name"]) != asset.name:
            Asset.objects.filter(pk=asset.pk).update(name=name)
            AuditEntry.record(request.user, "renamed an asset", name, f"{asset} → {name}")
        set_group(asset, form.cleaned_data["group"], request.user)
        messages.success(request, "Saved.")
        return redirect(request.path)
    if retrain.is_valid() and asset.monitor:
        if reasons_to_retrain(asset):  # a second press orders nothing more
            reason = retrain.cleaned_data["reason"]
            monitors.configure(
                asset, asset.monitor.settings, labels.intervals(asset), request.user, reason, retrain=True
            )
        return redirect(request.path)
    episodes = asset.episodes.filter(withdrawn=False)
    context = {
        "asset": asset,
        "form": form,
        "awaits_person": awaits_person(asset),
        "problems": [problem for problem in problems.of([asset]) if problem.kind != problems.Kind.FAILED],
        "episodes": episodes.count(),
        "worst": episodes.order_by("-severity")[:5],
        **notices(asset),
        **({"retrain": retrain} if retrain.errors else {}),
    }
    return render(request, "workbench/site/overview.html", context, status=status(form, retrain))


@administer
@require_POST
def service(request: Request, slug: str) -> HttpResponse:
    asset, action = asset_or_404(slug), request.POST.get("do")
    if action == "delete":
        with refusals_as_messages(request):
            delete(asset, request.user)
            messages.success(request, f"{asset} is deleted.")
            return redirect("manage")
    elif action in ("retire", "bring-back"):
        set_retired(asset, action == "retire", request.user)
    return redirect("manage-asset", slug)
