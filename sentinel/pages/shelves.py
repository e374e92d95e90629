from datetime import timedelta

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.utils import timezone
from django.views.decorators.http import require_POST

from monitoring.models import Asset
from review import shelves
from review.models import Shelf
from review.wording import when
from sentinel.pages.base import Request, back, may_label, status
from sentinel.pages.label_forms import ShelfForm


@may_label
def shelve(request: Request, slug: str) -> HttpResponse:
    asset = get_object_or_404(Asset, slug=slug)
    form = ShelfForm(asset, request.POST or None)
    if not form.is_valid():
        return render(request, "pages/shelve.html", {"asset": asset, "form": form}, status=status(form))
    given = form.cleaned_data
    until = timezone.now() + timedelta(hours=given["hours"])
    shelf = shelves.shelve(asset, request.user, given["reason"], until, given["signal"])
    messages.success(request, f"Shelved {shelf} until {when(until)}. Scoring goes on.")
    return back(request)


@require_POST
@may_label
def lift(request: Request, pk: int) -> HttpResponse:
    for shelf in Shelf.objects.active().filter(pk=pk):
        shelves.lift(shelf, request.user)
        messages.success(request, f"{shelf} is back in the queue.")
    return back(request)
