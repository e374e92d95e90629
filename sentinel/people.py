"""Pages for people, their roles and their API tokens, and each person's own account."""

from typing import Any

from axes.utils import reset as lift_lockout
from django import forms
from django.contrib import messages
from django.contrib.auth import update_session_auth_hash
from django.contrib.auth.decorators import permission_required
from django.contrib.auth.forms import PasswordChangeForm, SetPasswordForm
from django.contrib.auth.password_validation import validate_password
from django.db import transaction
from django.db.models import Count
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import path
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from monitoring.engine.errors import Refusal
from monitoring.models import AuditEntry
from sentinel.models import Role, Token, User
from workbench.forms import ZoneField, beside, posted, status
from workbench.pages import Request, administer, page_of, refusals_as_messages

read = permission_required("sentinel.read", raise_exception=True)
ROLES = "A viewer reads, an analyst also labels, an admin may do everything, and a feed only sends readings."


class PersonForm(forms.ModelForm):
    password = forms.CharField(
        required=False,
        strip=False,
        validators=[validate_password],
        widget=forms.PasswordInput({"autocomplete": "new-password"}),
        help_text="At least 8 characters. A feed needs none: give it a token.",
    )

    class Meta:
        model = User
        fields = ["username", "role"]
        help_texts = {"role": ROLES}

    def clean_username(self) -> str:
        if User.objects.filter(username__iexact=(name := self.cleaned_data["username"])).exists():
            raise forms.ValidationError("This name is taken, perhaps by someone who was deactivated.")
        return name

    def clean_password(self) -> str:
        if not self.cleaned_data["password"] and self.cleaned_data.get("role") != Role.FEED:
            raise forms.ValidationError("Give a first password. They can change it once they have signed in.")
        return self.cleaned_data["password"]


class RoleForm(forms.Form):
    role = forms.ChoiceField(choices=Role.choices, help_text=ROLES)


class ZoneForm(forms.Form):
    timezone = ZoneField(label="Time zone", required=False, help_text="Empty: the zone of your browser.")


def keep_an_admin(leaving: User) -> None:
    """Call it in the transaction of the change: the lock keeps two admins from removing each other at once."""
    admins = User.objects.select_for_update().filter(role=Role.ADMIN, is_active=True)
    if [admin for admin in admins if admin.has_usable_password()] == [leaving]:
        raise Refusal(f"{leaving} is the last admin who can sign in. Make someone else an admin first.")


@transaction.atomic
def change_role(person: User, role: str, author: User) -> None:
    if role != person.role:
        keep_an_admin(person)
        AuditEntry.record(author, "changed a role", person, f"{person.role} → {role}")
        person.role = role
        person.save(update_fields=["role"])


@transaction.atomic
def set_active(person: User, active: bool, author: User) -> None:
    """A leaver loses their password too, so that reactivating them revives no old session."""
    if not active:
        keep_an_admin(person)
        person.set_unusable_password()
        person.tokens.all().delete()
    person.is_active = active
    person.save(update_fields=["is_active", "password"])
    AuditEntry.record(author, "reactivated a user" if active else "deactivated a user", person)


def save_password(request: Request, form: Any) -> None:
    """This ends the person's sessions, except the one that asked."""
    person = form.save(commit=False)
    person.save(update_fields=["password"])
    lift_lockout(username=person.username)
    if person == request.user:
        update_session_auth_hash(request, person)
    AuditEntry.record(request.user, "changed a password", person)
    messages.success(request, "The password is changed.")


@administer
def people(request: Request) -> HttpResponse:
    form = PersonForm(posted(request), initial={"role": Role.ANALYST})
    if form.is_valid():
        form.instance.set_password(form.cleaned_data["password"] or None)
        person = form.save()
        AuditEntry.record(request.user, "added a user", person, f"role {person.role}")
        messages.success(request, f"{person} is added.")
        return redirect("person", person.pk)
    users = User.objects.annotate(Count("tokens")).order_by("-is_active", "username")
    page = page_of(request, users, 100)
    return render(request, "people/people.html", {"page": page, "form": form}, status=status(form))


@administer
def person(request: Request, pk: int) -> HttpResponse:
    person = get_object_or_404(User, pk=pk)
    role = RoleForm(posted(request, "role"), initial={"role": person.role})
    password = SetPasswordForm(person, posted(request, "password"))
    if role.is_valid():
        with beside(role, "role"):
            change_role(person, role.cleaned_data["role"], request.user)
            messages.success(request, f"{person} now has the role {person.role}.")
            return redirect("/" if person == request.user and person.role != Role.ADMIN else request.path)
    if password.is_valid():
        save_password(request, password)
        return redirect(request.path)
    context = {"person": person, "role": role, "password": password}
    return render(request, "people/person.html", context, status=status(role, password))


@administer
@require_POST
def activity(request: Request, pk: int) -> HttpResponse:
    person, active = get_object_or_404(User, pk=pk), request.POST.get("do") == "reactivate"
    with refusals_as_messages(request):
        set_active(person, active, request.user)
        done = "is back, and needs a new password or token" if active else "is deactivated. Their labels stay"
        messages.success(request, f"{person} {done}.")
    return redirect("person", pk)


@read
def me(request: Request) -> HttpResponse:
    zone = ZoneForm(posted(request, "zone"), initial={"timezone": request.user.timezone})
    password = PasswordChangeForm(request.user, posted(request, "password"))
    password.fields["old_password"].widget.attrs.pop("autofocus")
    if zone.is_valid():
        User.objects.filter(pk=request.user.pk).update(**zone.cleaned_data)
        messages.success(request, "The time zone is saved.")
    elif password.is_valid():
        save_password(request, password)
    else:
        context = {"person": request.user, "zone_form": zone, "password": password}
        return render(request, "people/me.html", context, status=status(zone, password))
    return redirect("me")


@read
@require_POST
@never_cache
def own_tokens(request: Request) -> HttpResponse:
    return change_tokens(request, request.user)


@administer
@require_POST
@never_cache
def tokens(request: Request, pk: int) -> HttpResponse:
    return change_tokens(request, get_object_or_404(User, pk=pk, is_active=True))


def change_tokens(request: Request, person: User) -> HttpResponse:
    """Revoke a token, or issue one. Its secret is in this answer and nowhere else."""
    secret = None
    if "revoke" not in request.POST:
        secret = Token.issue(person)
        AuditEntry.record(request.user, "issued a token", person, f"ending in {secret[-4:]}")
    for token in person.tokens.all():
        if str(token.pk) == request.POST.get("revoke"):
            token.delete()
            AuditEntry.record(request.user, "revoked a token", person, f"ending in {token.hint}")
    return render(request, "people/tokens.html", {"person": person, "secret": secret, "url": request.path})


urlpatterns = [
    path("manage/people/", people, name="people"),
    path("manage/people/<int:pk>/", person, name="person"),
    path("manage/people/<int:pk>/activity/", activity, name="person-activity"),
    path("manage/people/<int:pk>/tokens/", tokens, name="person-tokens"),
    path("accounts/me/", me, name="me"),
    path("accounts/me/tokens/", own_tokens, name="my-tokens"),
]
