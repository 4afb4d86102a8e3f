"""Python's values, in the plain forms that the engine takes."""

from collections.abc import Mapping, Sequence
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from numbers import Integral, Real

from firesteel._errors import Error

Parameters = Mapping[str, object] | Sequence[object]
Given = list[tuple[str | None, str, object]]

MOST_DIGITS = 38
MICROSECOND = timedelta(microseconds=1)
EPOCH = datetime(1970, 1, 1)


def given(parameters: Parameters | None) -> Given:
    """Each value with its name, if it has one, and its kind."""
    if isinstance(parameters, Mapping):
        return [(name, *_literal(value)) for name, value in parameters.items()]
    if isinstance(parameters, str | bytes):
        raise TypeError("Parameters are a mapping for :name, or a list for ?; not a single value.")
    return [(None, *_literal(value)) for value in (() if parameters is None else parameters)]


def text(value: object) -> str:
    """The value of a setting or an option."""
    return str(value).lower() if isinstance(value, bool) else str(value)


def _literal(value: object) -> tuple[str, object]:
    match value:
        case None:
            return "null", None
        case bool():
            return "boolean", value
        case Integral() if -(2**63) <= int(value) < 2**63:
            return "int" if -(2**31) <= int(value) < 2**31 else "bigint", int(value)
        case Integral():
            return _decimal(Decimal(int(value)))
        case Decimal():
            return _decimal(value)
        case Real():
            return "double", float(value)
        case str():
            return "string", value
        case bytes() | bytearray():
            return "binary", bytes(value)
        case datetime() if value.utcoffset() is None:
            return "timestamp_ntz", (value - EPOCH) // MICROSECOND
        case datetime():
            return "timestamp", (value - EPOCH.replace(tzinfo=UTC)) // MICROSECOND
        case date():
            return "date", (value.year, value.month, value.day)
    raise TypeError(f"A value of type {type(value).__name__} cannot be a parameter.")


def _decimal(value: Decimal) -> tuple[str, object]:
    sign, digits, exponent = value.as_tuple()
    if isinstance(exponent, str) or max(len(digits) + max(exponent, 0), -exponent) > MOST_DIGITS:
        message = f"{value} is not a decimal number of at most {MOST_DIGITS} digits."
        raise Error("DECIMAL_PRECISION_EXCEEDS_MAX_PRECISION", message)
    unscaled = int(Decimal((sign, digits, max(exponent, 0))))
    return "decimal", (unscaled, max(-exponent, 0))
