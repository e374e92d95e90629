"""Naming an asset, and saying how its readings are written, wherever a page asks for that."""

import re
from collections.abc import Iterable
from typing import Any

from django import forms
from django.db.models import Q

from monitoring.assets import slug_of
from monitoring.engine.errors import Refusal
from monitoring.models import Asset, Group
from monitoring.models.base import from_json
from monitoring.readers import ReadOptions
from monitoring.readers.zones import FIXED
from workbench.forms import ZoneField

DATE_ORDERS = {"": None, "day": True, "month": False}
OPTIONS = {
    r"--day-first( \w+ --month-first)?": ("date_order", "Date order"),
    r"--decimal-point( \w+ --decimal-comma)?": ("decimal", "Decimal mark"),
    r"--timezone": ("timezone", "Time zone"),
    r"--ignore": ("also_ignore", "Ignore"),
}


class AssetForm(forms.Form):
    name = forms.CharField(label="Asset name", max_length=100)
    group = forms.ModelChoiceField(Group.objects.all(), required=False, empty_label="No group")

    def __init__(self, data: Any = None, *, asset: Asset | None = None, initial: Any = None) -> None:
        self.others = Asset.objects.exclude(pk=asset.pk) if asset else Asset.objects.all()
        super().__init__(data, initial={"name": asset.name, "group": asset.group} if asset else initial)

    def clean_name(self) -> str:
        name = self.cleaned_data["name"]
        try:
            other = self.others.filter(Q(slug=slug_of(name)) | Q(name__iexact=name)).first()
        except Refusal as refusal:
            raise forms.ValidationError(str(refusal)) from refusal
        if other:
            raise forms.ValidationError(f"The asset “{other}” has this name. Choose another, or add to its Data tab.")
        return name


class FileZoneField(ZoneField):
    """Some loggers keep one offset all year, such as UTC-6."""

    def to_python(self, value: Any) -> str:
        if FIXED.fullmatch(name := (value or "").strip().upper()):
            return name
        return super().to_python(value)


class ReadingForm(forms.Form):
    """What a file or a feed cannot say about itself."""

    timezone = FileZoneField(label="Time zone", help_text="For times without an offset. UTC-6 works too.")
    date_order = forms.ChoiceField(
        choices={
            "": "As the dates show",
            "day": "Day first: 03/04 is 3 April",
            "month": "Month first: 03/04 is 4 March",
        },
        required=False,
    )
    decimal = forms.ChoiceField(
        label="Decimal mark",
        choices={"": "As the numbers show", ".": "Point: 1,234 is 1234", ",": "Comma: 1,234 is 1.234"},
        required=False,
    )

    @staticmethod
    def initial_from(stored: dict[str, Any]) -> dict[str, Any]:
        options = from_json(ReadOptions, stored)
        order = next(name for name, day_first in DATE_ORDERS.items() if day_first == options.day_first)
        return {"timezone": options.timezone, "date_order": order, "decimal": options.decimal, "ignore": options.ignore}

    def options(self, ignore: Iterable[str] = ()) -> ReadOptions:
        given = self.cleaned_data
        return ReadOptions(
            given["timezone"], DATE_ORDERS[given["date_order"]], tuple(ignore), given.get("decimal") or None
        )

    def refuse(self, refusal: Refusal, otherwise: str | None = None) -> None:
        """Beside the field that helps."""
        helpful = (field for option, (field, _) in OPTIONS.items() if re.search(option, str(refusal)))
        self.add_error(next(filter(self.fields.__contains__, helpful), otherwise), reworded(str(refusal)))


def reworded(message: str) -> str:
    """The readers name the options of the command line, which a page has as fields."""
    for option, (_, label) in OPTIONS.items():
        message = re.sub(option, f"“{label}”", message)
    return message


class NamesField(forms.CharField):
    """Names of columns, one a line, since a name may hold a comma."""

    widget = forms.Textarea({"rows": 2})

    def prepare_value(self, value: Any) -> Any:
        return "\n".join(value) if isinstance(value, list | tuple) else value

    def clean(self, value: Any) -> list[str]:
        return [line.strip() for line in super().clean(value).splitlines() if line.strip()]
