"""The list of assets, and adding one for a feed."""

from django import forms
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.db.models.functions import Lower
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_safe

from monitoring import assets
from monitoring.models import Asset, Group, Job
from monitoring.models.base import to_json
from sentinel.pages.base import Request, may_administer, page_of, posted, status
from sentinel.pages.manage.asset_forms import AssetForm, ReadingForm

PAGE = 100
STATES = {
    "": Q(retired_at=None),
    "untrained": Q(retired_at=None, monitor=None),
    "retired": Q(retired_at__isnull=False),
}


class AssetFilterForm(forms.Form):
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


@require_safe
@may_administer
def listing(request: Request) -> HttpResponse:
    form, jobs = AssetFilterForm(request.GET), Job.objects.filter(asset=OuterRef("pk"))
    found = form.assets().select_related("group", "monitor__model").defer("monitor__model__layout_json")
    found = found.annotate(working=Exists(jobs.pending()), job_failed=Exists(jobs.failed()))
    page = page_of(request, found.order_by(Lower("name"), "pk"), PAGE)
    context = {"form": form, "page": page, "any": bool(page) or Asset.objects.exists()}
    return render(request, "pages/manage/assets.html", context)


@may_administer
def create(request: Request) -> HttpResponse:
    naming, reading = AssetForm(posted(request)), ReadingForm(posted(request), initial={"timezone": "UTC"})
    if naming.is_valid() and reading.is_valid():
        asset = assets.add(**naming.cleaned_data, author=request.user, read_options=to_json(reading.options()))
        return redirect("manage-asset", asset.slug)
    context = {"naming": naming, "reading": reading}
    return render(request, "pages/manage/new_asset.html", context, status=status(naming, reading))
