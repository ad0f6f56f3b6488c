"""Records of dates, times and durations."""

import datetime as dt
from typing import Any
from zoneinfo import ZoneInfo

from histree.storage.fields import Fields, take, take_optional

_MICROSECOND = dt.timedelta(microseconds=1)
TIME_TYPES: dict[str, Any] = {
    "datetime": dt.datetime,  # before its base, the date
    "date": dt.date,
    "time": dt.time,
    "duration": dt.timedelta,
}


def encode_time(value: Any) -> Fields:
    """Return the record of a value, which may be of a finer subclass and so lose something."""
    tag = next(tag for tag, kind in TIME_TYPES.items() if isinstance(value, kind))
    if tag == "duration":
        return {"type": tag, "value": dt.timedelta.__floordiv__(value, _MICROSECOND)}
    record = {"type": tag, "value": TIME_TYPES[tag].isoformat(value)}
    if isinstance(getattr(value, "tzinfo", None), ZoneInfo):
        record["zone"] = value.tzinfo.key
    if getattr(value, "fold", 0):
        record["fold"] = 1
    return record


def decode_time(record: Fields) -> Any:
    """Return the value of a record."""
    if record["type"] == "duration":
        return take(record, "value", int) * _MICROSECOND
    value = TIME_TYPES[record["type"]].fromisoformat(take(record, "value", str))
    if zone := take_optional(record, "zone", str):
        value = value.replace(tzinfo=ZoneInfo(zone))
    return value.replace(fold=1) if take_optional(record, "fold", int) else value
