"""The list of reasons that the label form offers."""

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render

from review import labels
from review.models import ReasonList
from sentinel.pages.base import Request, may_administer, status

MAX_REASONS = 30


class ReasonsForm(forms.Form):
    names = forms.CharField(
        label="Reasons",
        required=False,
        max_length=5000,
        help_text="One a line, in the order that analysts will see. Labels already given keep their reason.",
        widget=forms.Textarea({"rows": 12}),
    )

    def clean_names(self) -> list[str]:
        names = list(dict.fromkeys(filter(None, map(str.strip, self.cleaned_data["names"].splitlines()))))
        if len(names) > MAX_REASONS or any(len(name) > 60 for name in names):
            raise forms.ValidationError(f"Give at most {MAX_REASONS} reasons, of at most 60 characters each.")
        return names


@may_administer
def reasons(request: Request) -> HttpResponse:
    form = ReasonsForm(request.POST or None, initial={"names": "\n".join(ReasonList.current())})
    if not form.is_valid():
        return render(request, "pages/manage/reasons.html", {"form": form}, status=status(form))
    labels.set_reasons(form.cleaned_data["names"], request.user)
    messages.success(request, "The reasons are saved.")
    return redirect("reasons")
