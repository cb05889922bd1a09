"""Turning untyped settings into typed ones, with one plain line for the first mistake.

No message repeats a value, since a secret may have been pasted anywhere.
"""

import json
import math
import re
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from difflib import get_close_matches
from functools import cache
from typing import Any, TypeAlias, TypeVar

import msgspec
from msgspec import inspect

T = TypeVar("T")
Key: TypeAlias = tuple[str, ...]

_ANY_NAME = "NAME"
_type_info: Callable[[Any], inspect.Type] = cache(inspect.type_info)


class ConfigError(Exception):
    """Tutorium cannot run as it is set up. The text is one line that says why."""


class Mistake(ConfigError):
    def __init__(self, key: Key, problem: str) -> None:
        super().__init__(f"{dotted(key)}: {problem}" if key else problem)
        self.key, self.problem = key, problem

    def within(self, file: object) -> ConfigError:
        return ConfigError(f"{file}: {self}" if file else str(self))


def dotted(key: Key) -> str:
    """As TOML writes it."""
    return ".".join(
        part if re.fullmatch(r"[A-Za-z0-9_-]+", part) else json.dumps(part, ensure_ascii=False)
        for part in key
    )


def nearest(word: str, valid: Iterable[str]) -> str | None:
    folded = {each.lower(): each for each in valid}
    word = word.strip().lower().replace("-", "_")
    found = get_close_matches(word, folded, 1) or [each for each in folded if word in each]
    return folded[found[0]] if found else None


def choices(word: object, valid: Iterable[str]) -> str:
    """The end of a sentence that has said that `word` is not valid."""
    valid = list(valid)
    if close := nearest(str(word), valid):
        return f'; did you mean "{close}"?'
    listed = ", ".join(f'"{each}"' for each in valid[:20])
    return f"; choose from {listed}" if valid else ""


def convert(value: object, shape: type[T], key: Key = ()) -> T:
    """Raises `Mistake`. `key` is where `value` stands, for the message."""
    info = _type_info(shape)
    _Walk(info, key).check(value, info, key)
    return msgspec.convert(value, shape)


def _expected(kind: inspect.Type, given: Any) -> str:
    quoted = isinstance(given, str) and re.fullmatch(r"(?i)true|false|[\d._]+", given)
    unquoted = ", without quotes" if quoted else ""
    match kind:
        case inspect.BoolType():
            return f"true or false{unquoted}"
        case inspect.IntType() | inspect.FloatType():
            bounds = {"above": kind.gt, "of at least": kind.ge, "at most": kind.le}
            said = " and ".join(f"{word} {n}" for word, n in bounds.items() if n is not None)
            noun = "a whole number" if isinstance(kind, inspect.IntType) else "a number"
            return f"{noun} {said}".strip() + unquoted
        case inspect.VarTupleType():
            return 'a list, such as ["one", "two"]'
        case inspect.StructType() | inspect.DictType():
            return "a table of settings"
        case inspect.DateTimeType():
            return "a date and time, such as 2031-01-15T09:00:00+02:00"
        case _:
            return "text in quotes"


def _fits(value: Any, kind: inspect.Type) -> bool:
    match kind:
        case inspect.IntType() | inspect.FloatType():
            whole = type(value) is int and abs(value) < 2**63
            real = type(value) is float and math.isfinite(value)
            return (
                (whole or (real and isinstance(kind, inspect.FloatType)))
                and (kind.gt is None or value > kind.gt)
                and (kind.ge is None or value >= kind.ge)
                and (kind.le is None or value <= kind.le)
            )
        case inspect.BoolType():
            return isinstance(value, bool)
        case inspect.StrType():
            return isinstance(value, str)
        case inspect.NoneType():
            return value is None
        case inspect.VarTupleType():
            return isinstance(value, list | tuple)
        case inspect.StructType() | inspect.DictType():
            return isinstance(value, dict)
        case inspect.LiteralType():
            return value is not None
        case inspect.DateTimeType():
            try:
                msgspec.convert(value, datetime)
            except msgspec.ValidationError:
                return False
            return True
        case _:
            return True


def settings_in(kind: inspect.Type, key: Key = ()) -> Iterator[Key]:
    """Every key below `kind`, with NAME where the user chooses one."""
    match kind:
        case inspect.StructType():
            for field in kind.fields:
                yield (*key, field.name)
                yield from settings_in(field.type, (*key, field.name))
        case inspect.DictType():
            yield from settings_in(kind.value_type, (*key, _ANY_NAME))
        case inspect.UnionType():
            for each in kind.types:
                yield from settings_in(each, key)


class _Walk:
    def __init__(self, root: inspect.Type, key: Key) -> None:
        self._root, self._root_key = root, key

    def check(self, value: Any, kind: inspect.Type, key: Key) -> None:
        options = kind.types if isinstance(kind, inspect.UnionType) else (kind,)
        match next((each for each in options if _fits(value, each)), None):
            case None:
                wanted = (
                    _expected(o, value) for o in options if not isinstance(o, inspect.NoneType)
                )
                raise Mistake(key, f"must be {' or '.join(wanted)}")
            case inspect.LiteralType(values=values) if value not in values:
                raise Mistake(key, f"not a valid choice{choices(value, map(str, values))}")
            case inspect.VarTupleType(item_type=item):
                for each in value:
                    self.check(each, item, key)
            case inspect.DictType(value_type=item):
                for name, each in value.items():
                    if isinstance(item, inspect.StructType) and not isinstance(each, dict):
                        table = dotted((*key, _ANY_NAME))
                        raise Mistake((*key, name), f"belongs in a table with a name: [{table}]")
                    self.check(each, item, (*key, name))
            case inspect.StructType() as struct:
                self._check_table(value, struct, key)

    def _check_table(self, table: dict[str, Any], struct: inspect.StructType, key: Key) -> None:
        fields = {field.name: field for field in struct.fields}
        for name, value in table.items():
            if name not in fields:
                raise Mistake((*key, name), self._unknown(name, value, key, list(fields)))
            self.check(value, fields[name].type, (*key, name))
        for name, field in fields.items():
            if field.required and name not in table:
                raise Mistake((*key, name), "is missing")
        try:
            msgspec.convert(table, struct.cls)
        except msgspec.ValidationError as error:  # the table's own rules
            raise Mistake(key, str(error)) from None

    def _unknown(self, name: str, value: object, table: Key, valid: list[str]) -> str:
        everywhere = settings_in(self._root, self._root_key)
        homes = [each[:-1] for each in everywhere if each[-1] == name]
        if isinstance(value, dict) and not table and (close := nearest(name, valid)):
            return f"unknown table; did you mean `{close}`?"
        if homes:
            if len(table) > 1:  # say which of the named tables, where that is plain
                own = (table[0], _ANY_NAME)
                homes = [(*table[:2], *home[2:]) if home[:2] == own else home for home in homes]
            places = (f"[{dotted(home)}]" if home else "no other table" for home in homes)
            return f"is in the wrong table; it belongs under {' or '.join(places)}"
        if close := nearest(name, valid):
            return f"unknown setting; did you mean `{close}`?"
        below = (each for each in settings_in(self._root, self._root_key) if len(each) > 1)
        elsewhere = {each[-1]: each[:-1] for each in below}
        if close := nearest(name, elsewhere):
            return f"unknown setting; did you mean `{close}`, under [{dotted(elsewhere[close])}]?"
        return f"unknown setting; this table takes {', '.join(valid)}"
