"""A form with a field for every setting of the two enforced policies."""

import re
from collections.abc import Iterator
from itertools import count, takewhile
from typing import Any, NamedTuple

from django import forms
from django.core.validators import RegexValidator
from django.forms import BoundField

from accesspolicy.usage.document import Document
from accesspolicy.usage.engine.limits import CHILD_TENANTS, DEFAULT_CAPS, SEATS
from accesspolicy.usage.engine.limits import label as label_of
from accesspolicy.usage.protojson import MAX_INT32, MAX_INT64
from accesspolicy.usage.schema import NAME, NAME_RULE, PLATFORMS
from accesspolicy.usage.usage_policy import Settings
from tenancy.text.downloads import batches

_AT_ONCE = {"maxInstanceCount": "Instances", "maxCpu": "CPUs", "maxMemoryMb": "Memory (MB)"}
_IN_PERIOD = {"unitMinutes": "Unit minutes", "builds": "Builds", "wallSeconds": "Wall seconds"}
_SHAPE = {"cpu": "CPUs", "memoryMb": "Memory (MB)"}
_COUNTS = [SEATS, *map(str, DEFAULT_CAPS)]
_valid_name = RegexValidator(rf"\A{NAME.pattern}\Z", f"{NAME_RULE.capitalize()}.")


class Section(NamedTuple):
    title: str
    help: str
    rows: list[list[BoundField]]


def _limit(label: str, most: int = MAX_INT64) -> forms.IntegerField:
    return forms.IntegerField(
        label=label,
        required=False,
        min_value=1,
        max_value=most,
        error_messages={"min_value": "Enter 1 or more. For no limit, leave it empty."},
        widget=forms.TextInput({"inputmode": "numeric", "placeholder": "No limit"}),
    )


def _entitlement(label: str, default: int | None = None) -> forms.IntegerField:
    widget = forms.TextInput({"inputmode": "numeric", "placeholder": f"Default: {default}" if default else "No limit"})
    return forms.IntegerField(label=label, required=False, min_value=0, max_value=MAX_INT64, widget=widget)


class LimitsForm(forms.Form):
    """Cleans to `document`: the one that it was given, with the form's settings in place of its own."""

    platforms = forms.MultipleChoiceField(
        label="Allowed platforms",
        choices=[(platform, platform) for platform in PLATFORMS],
        required=False,
        widget=forms.CheckboxSelectMultiple,
        help_text="Tick none to allow all.",
    )
    features = forms.CharField(
        label="Allowed features", required=False, help_text="Names between commas. Empty leaves it to the parents."
    )
    no_features = forms.BooleanField(label="Turn off every feature", required=False)

    def __init__(self, *args: Any, document: Document, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.document = document
        usage, entitlements = document.usage, document.entitlements
        features = entitlements.get("features")
        self.initial = {
            **self.initial,
            "platforms": usage.get("enabledPlatforms", []),
            "features": ", ".join(features or []),
            "no_features": features == [],
        }
        at_once = self._add("all", _AT_ONCE, usage.get("concurrencyLimits", {}))
        in_period = self._add("period", _IN_PERIOD, usage.get("usageLimits", {}))
        counts = [
            self._field(key, _entitlement(label_of(key), DEFAULT_CAPS.get(key)), entitlements.get(key))
            for key in _COUNTS
        ]
        people = [field for field in counts if field.name in (SEATS, CHILD_TENANTS)]
        caps = [field for field in counts if field.name not in (SEATS, CHILD_TENANTS)]
        meters = [
            [
                self._field(f"{row}-name", forms.CharField(label="Meter", required=False), meter.get("name")),
                self._field(f"{row}-max", _entitlement("Each month"), meter.get("max")),
            ]
            for row, meter in self._rows(
                "meter", "name", [{"name": name, "max": most} for name, most in entitlements.get("meters", {}).items()]
            )
        ]
        self.sections = [
            Section("At once", "What runs at one time, here and in every bench below.", [at_once]),
            Section("Each month", "By the calendar month, in UTC.", [in_period]),
            Section("People and benches", "Here 0 means none.", [people]),
            Section(
                "Caps", "What a bench can pile up. Empty keeps the default, and 0 means none.", list(batches(caps, 3))
            ),
            Section("Features", "", [[self["features"]], [self["no_features"]]]),
            Section("Meters", "Your product's own counts, such as api_calls. Save to get another row.", meters),
            Section("Platforms", "", [[self["platforms"]]]),
        ]
        per_platform = usage.get("perPlatformLimits", {})
        self.platform_sections = {name: self._platform(name, per_platform.get(name, {})) for name in PLATFORMS}

    def _field(self, name: str, field: forms.Field, initial: Any) -> BoundField:
        self.fields[name], self.initial[name] = field, initial
        return self[name]

    def _add(self, prefix: str, labels: dict[str, str], values: Settings) -> list[BoundField]:
        return [
            self._field(
                f"{prefix}-{key}",
                _limit(label, MAX_INT32 if key in ("unitMinutes", "builds") else MAX_INT64),
                values.get(key),
            )
            for key, label in labels.items()
        ]

    def _rows(self, prefix: str, key: str, stored: list[Settings]) -> Iterator[tuple[str, Settings]]:
        """The rows that were posted, or else those stored and a blank one."""
        if not self.is_bound:
            return ((f"{prefix}-{index}", values) for index, values in enumerate([*stored, {}]))
        posted = takewhile(lambda row: f"{row}-{key}" in self.data, (f"{prefix}-{index}" for index in count()))
        return ((row, {}) for row in posted)

    def _platform(self, platform: str, limits: Settings) -> list[Section]:
        prefix, shapes = _prefix(platform), limits.get("shapeLimits", {})
        rows = []
        for row, item in self._rows(f"{prefix}-shape", "cpu", limits.get("perShapeLimits", [])):
            shape = self._add(row, {"cpu": "Machine CPUs", "memoryMb": "Machine MB"}, item.get("shape", {}))
            for field in shape:
                del field.field.widget.attrs["placeholder"]
            rows.append(shape + self._add(row, _AT_ONCE, item.get("limits", {})))
        largest = self._add(f"{prefix}-largest", _SHAPE, shapes.get("largestAcceptableShape", {}))
        return [
            Section("At once", "", [self._add(prefix, _AT_ONCE, limits.get("concurrencyLimits", {}))]),
            Section("Largest machine", "", [largest]),
            Section("Machines of one shape", "At once, of exactly that size. Save to get another row.", rows),
        ]

    def platforms_shown(self) -> Iterator[tuple[str, list[Section], bool]]:
        """Each platform's sections, and whether any of its fields is filled in."""
        for platform, sections in self.platform_sections.items():
            yield platform, sections, any(field.value() for part in sections for row in part.rows for field in row)

    def _read(self, prefix: str, keys: dict[str, str]) -> Settings | None:
        return {key: value for key in keys if (value := self.cleaned_data[f"{prefix}-{key}"])} or None

    def _read_platform(self, platform: str) -> Settings | None:
        prefix = _prefix(platform)
        per_shape: list[Settings] = []
        for row, _ in self._rows(f"{prefix}-shape", "cpu", []):
            shape, limits = self._read(row, _SHAPE) or {}, self._read(row, _AT_ONCE)
            if not shape and not limits:
                continue
            if len(shape) < len(_SHAPE):
                self.add_error(f"{row}-cpu", "Give the machine's CPUs and memory.")
            elif any(item["shape"] == shape for item in per_shape):
                self.add_error(f"{row}-cpu", "This shape is listed already.")
            per_shape.append({"shape": shape, "limits": limits})
        shapes = _filled(largestAcceptableShape=self._read(f"{prefix}-largest", _SHAPE))
        return _filled(concurrencyLimits=self._read(prefix, _AT_ONCE), shapeLimits=shapes, perShapeLimits=per_shape)

    def _read_meters(self) -> dict[str, int]:
        meters: dict[str, int] = {}
        for row, _ in self._rows("meter", "name", []):
            name, most = self.cleaned_data[f"{row}-name"], self.cleaned_data[f"{row}-max"]
            if most is None:
                if name:
                    self.add_error(f"{row}-max", "Give a number. To remove this meter, empty its name too.")
                continue
            if not NAME.fullmatch(name) or name in meters:
                self.add_error(f"{row}-name", "It is listed already." if name in meters else str(_valid_name.message))
            meters[name] = most
        return meters

    def clean_features(self) -> list[str]:
        names = re.findall(r"[^,\s]+", self.cleaned_data["features"])
        for name in names:
            _valid_name(name)
        return names

    def clean(self) -> dict[str, Any]:
        if self.errors:
            return {}
        cleaned = self.cleaned_data
        if cleaned["features"] and cleaned["no_features"]:
            self.add_error("features", "Empty this, or untick “Turn off every feature”.")
            return {}
        usage = {
            "concurrencyLimits": self._read("all", _AT_ONCE),
            "usageLimits": self._read("period", _IN_PERIOD),
            "enabledPlatforms": cleaned["platforms"],
            "perPlatformLimits": {platform: self._read_platform(platform) for platform in PLATFORMS},
        }
        entitlements = {
            **{key: cleaned[key] for key in _COUNTS},
            "features": [] if cleaned["no_features"] else cleaned["features"] or None,
            "meters": self._read_meters(),
        }
        if self.errors:
            return {}
        document = self.document.with_usage(usage).with_entitlements(entitlements)
        return {"document": document, **{field.name: cleaned[field.name] for field in self.own_fields()}}

    def own_fields(self) -> list[BoundField]:
        """Those that a subclass declares."""
        return [self[name] for name in self.base_fields if name not in LimitsForm.base_fields]


def _prefix(platform: str) -> str:
    return platform.replace("/", "-")


def _filled(**settings: Any) -> Settings | None:
    return {key: value for key, value in settings.items() if value} or None
