"""Naming an asset, and saying how its readings are written, wherever a page asks for that."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from django import forms
from django.http import QueryDict

from monitoring import names
from monitoring.models import Asset, Group
from monitoring.readers import ReadOptions
from monitoring.readers.zones import FIXED
from sentinel import refusals
from sentinel.pages.fields import ZoneField

DATE_ORDERS = {"": None, "day": True, "month": False}


class CriticalityField(forms.ChoiceField):
    def __init__(self, required: bool = True) -> None:
        help_text = "How much a failure would cost. It moves the asset’s episodes up or down the queue."
        super().__init__(choices=Asset.Criticality, initial="normal", required=required, help_text=help_text)


class AssetForm(forms.Form):
    name = forms.CharField(label="Asset name", max_length=100)
    group = forms.ModelChoiceField(Group.objects.all(), required=False, empty_label="No group")
    criticality = CriticalityField(required=False)

    def __init__(self, data: Any = None, *, asset: Asset | None = None, initial: Any = None) -> None:
        self.asset = asset
        super().__init__(data, initial={name: getattr(asset, name) for name in self.base_fields} if asset else initial)

    def clean_criticality(self) -> str:
        return self.cleaned_data["criticality"] or self["criticality"].initial

    def clean_name(self) -> str:
        name = self.cleaned_data["name"]
        with refusals.on(self, "name"):
            if not self.asset or name != self.asset.name:
                names.require_free(name, self.asset)
        return name


class FileZoneField(ZoneField):
    """Some loggers keep one offset all year, such as UTC-6."""

    def to_python(self, value: Any) -> str:
        if FIXED.fullmatch(name := (value or "").strip().upper()):
            return name
        return super().to_python(value)


class ReadingForm(forms.Form):
    """What a feed cannot say about itself, and a file neither. The fields are named as in ReadOptions."""

    timezone = FileZoneField(label="Time zone", help_text="For times without an offset. UTC-6 works too.")
    day_first = forms.ChoiceField(
        label="Date order",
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
    def initial_from(options: ReadOptions) -> dict[str, Any]:
        order = next(name for name, day_first in DATE_ORDERS.items() if day_first == options.day_first)
        return {"timezone": options.timezone, "day_first": order, "decimal": options.decimal, "ignore": options.ignore}

    def options(self, ignore: Iterable[str] = ()) -> ReadOptions:
        given = self.cleaned_data
        return ReadOptions(
            given["timezone"], DATE_ORDERS[given["day_first"]], tuple(ignore), given.get("decimal") or None
        )


class NamesField(forms.CharField):
    """Names of columns, one a line, since a name may hold a comma."""

    widget = forms.Textarea({"rows": 2})

    def prepare_value(self, value: Any) -> Any:
        return "\n".join(value) if isinstance(value, list | tuple) else value

    def clean(self, value: Any) -> list[str]:
        return [line.strip() for line in super().clean(value).splitlines() if line.strip()]


def option_field(label: str, help_text: str) -> forms.CharField:
    return forms.CharField(label=label, required=False, max_length=500, help_text=help_text)


class FileReadingForm(ReadingForm):
    """With the options that only a file has. Few files need them, so they are folded away until they are in use."""

    USUAL = ("timezone", "day_first", "decimal")
    TEXTS = ("encoding", "sheet", "time_format", "start", "tag_column", "value_column")

    ignore = NamesField(label="Ignore", required=False, help_text="Names of columns, one a line.")
    encoding = option_field("Encoding", "Such as cp1251 or gbk.")
    sheet = option_field("Sheet", "The one sheet, or member of an archive, to read.")
    header_line = forms.IntegerField(
        required=False, min_value=1, max_value=1_000_000, help_text="The line that names the columns."
    )
    time_column = option_field("Time column", "Several are parted by commas: Date, Time.")
    time_format = option_field("Time format", "Of those columns, joined by spaces: %Y %j %H%M.")
    start = option_field("Start", "The zero of an elapsed time, such as 2024-05-01 08:00.")
    tag_column = option_field("Tag column", "With one row a reading, the column that names its signal.")
    value_column = option_field("Value column", "And the one with its value.")

    @staticmethod
    def initial_from(options: ReadOptions) -> dict[str, Any]:
        layout = {name: getattr(options, name) for name in FileReadingForm.TEXTS}
        layout |= {"header_line": options.header_line or "", "time_column": ", ".join(options.time_column)}
        return ReadingForm.initial_from(options) | layout

    def options(self, ignore: Iterable[str] = ()) -> ReadOptions:
        """`ignore` adds to the names that were typed."""
        given = self.cleaned_data
        return replace(
            super().options([*given["ignore"], *ignore]),
            header_line=given["header_line"] or 0,
            time_column=tuple(name.strip() for name in given["time_column"].split(",") if name.strip()),
            **{name: given.get(name, "") for name in self.TEXTS},
        )

    @property
    def usual_fields(self) -> list[forms.BoundField]:
        return [field for field in self if field.name in self.USUAL]

    @property
    def rare_fields(self) -> list[forms.BoundField]:
        return [field for field in self if field.name in FileReadingForm.base_fields and field.name not in self.USUAL]

    @property
    def rare_fields_in_use(self) -> bool:
        return any(field.value() or field.errors for field in self.rare_fields)


class PreviewForm(FileReadingForm):
    """Always bound, since a preview reads at once. Signals are left out by a tick, and other columns by name."""

    def __init__(self, posted: QueryDict, before: ReadOptions, initial: dict[str, Any] | None = None) -> None:
        super().__init__(posted or self.initial_from(before) | {"ignore": "\n".join(before.ignore)} | (initial or {}))
        self.ticked = posted.getlist("leave_out")

    @property
    def typed(self) -> ReadOptions:
        """Without the ticks, so that a signal that is ticked stays on the page."""
        return self.options()

    @property
    def chosen(self) -> ReadOptions:
        return self.options(self.ticked)
