"""Who changed what."""

from django import forms
from django.contrib.auth import get_user_model
from django.db.models import Q, QuerySet
from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from monitoring.models import AuditEntry
from sentinel.pages.base import Request, may_administer, page_of, status
from sentinel.pages.fields import TimeField


class AuditFilterForm(forms.Form):
    q = forms.CharField(label="Words", required=False)
    author = forms.ModelChoiceField(get_user_model().objects.all(), label="By", required=False, empty_label="Anyone")
    since = TimeField(required=False)
    before = TimeField(required=False)

    def entries(self) -> QuerySet[AuditEntry]:
        if not self.is_valid():
            return AuditEntry.objects.none()
        lookups = {"author": "author", "since": "at__gte", "before": "at__lt"}
        given = {lookup: self.cleaned_data[name] for name, lookup in lookups.items() if self.cleaned_data[name]}
        entries = AuditEntry.objects.filter(**given).select_related("author")
        for word in self.cleaned_data["q"].split()[:20]:
            entries = entries.filter(Q(action__icontains=word) | Q(subject__icontains=word) | Q(detail__icontains=word))
        return entries


@require_safe
@may_administer
def log(request: Request) -> HttpResponse:
    form = AuditFilterForm(request.GET)
    page = page_of(request, form.entries(), 50)
    return render(request, "pages/manage/audit.html", {"form": form, "page": page}, status=status(form))
