"""One asset's name, group and criticality, what it needs next, and taking it out of service."""

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from monitoring import assets, configuration, episodes, training
from monitoring.changes import Change
from monitoring.health import problems
from sentinel.pages.base import Request, asset_or_404, may_administer, posted, status
from sentinel.pages.fields import ReasonForm
from sentinel.pages.manage.asset_forms import AssetForm
from sentinel.pages.manage.jobs import notices


@may_administer
def overview(request: Request, slug: str) -> HttpResponse:
    asset = asset_or_404(slug)
    form, retrain = AssetForm(posted(request, "asset"), asset=asset), ReasonForm(posted(request, "retrain"))
    if form.is_valid():
        assets.rename(asset, form.cleaned_data["name"], request.user)
        assets.set_group(asset, form.cleaned_data["group"], request.user)
        assets.set_criticality(asset, form.cleaned_data["criticality"], request.user)
        messages.success(request, "Saved.")
        return redirect(request.path)
    if retrain.is_valid() and asset.monitor:
        if training.reasons_to_retrain(asset):  # a second press orders nothing more
            configuration.apply(asset, Change(), request.user, retrain.cleaned_data["reason"], train=True)
        return redirect(request.path)
    standing = episodes.standing(asset)
    context = {
        "asset": asset,
        "form": form,
        "problems": [problem for problem in problems.of([asset]) if problem.kind != problems.ProblemKind.FAILED],
        "episodes": standing.count(),
        "worst": standing.order_by("-severity")[:5],
        **notices(asset),
        **({"retrain": retrain} if retrain.errors else {}),
    }
    return render(request, "pages/manage/overview.html", context, status=status(form, retrain))


@may_administer
@require_POST
def service(request: Request, slug: str) -> HttpResponse:
    asset, action = asset_or_404(slug), request.POST.get("do")
    if action == "delete":
        assets.delete(asset, request.user)
        messages.success(request, f"{asset} is deleted.")
        return redirect("manage")
    if action in ("retire", "bring-back"):
        assets.set_retired(asset, action == "retire", request.user)
    return redirect("manage-asset", slug)
