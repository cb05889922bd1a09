"""Everything that a program may rely on. A release may add lines to the list, but never take one
away. A function that gains an optional argument gets a second line, and keeps its first."""

import argparse
import dataclasses
import inspect
import re
from itertools import takewhile
from pathlib import Path

import msgspec

import tutorium
import tutorium.load
import tutorium.responses
from support.paths import ROOT
from support.server import running_tutor
from tutorium.cli import parser

PINNED = Path(__file__).with_name("public_surface.txt")
MADE_BY_USERS = re.compile(
    r"(Tool|Result|\.(Server|Settings|Memory\w+|ApiError|ValidationError|BadRequest|NotFound))$"
)


def parameters(function):
    """Names, kinds and which are optional. Annotations and default values may improve."""
    kept = [
        each.replace(
            annotation=each.empty, default=each.empty if each.default is each.empty else ...
        )
        for each in inspect.signature(function).parameters.values()
        if each.name != "self" and not each.name.startswith("_")
    ]
    return str(inspect.Signature(kept)).replace("=Ellipsis", "=...")


def class_names(kind, path):
    made_by_users = MADE_BY_USERS.search(path)
    yield f"{path}{parameters(kind)}" if made_by_users else path
    if dataclasses.is_dataclass(kind) and not made_by_users:
        yield from (f"{path}.{each.name}" for each in dataclasses.fields(kind))
    for name, member in inspect.getmembers(kind):
        if isinstance(member, property):
            yield f"{path}.{name}"
        elif inspect.isfunction(member) or inspect.ismethod(member):
            yield f"{path}.{name}{parameters(member)}"


def python_names():
    for package in (tutorium, tutorium.load, tutorium.responses):
        for name in package.__all__:
            value, path = getattr(package, name), f"{package.__name__}.{name}"
            if inspect.isfunction(value):
                yield f"{path}{parameters(value)}"
            elif not inspect.isclass(value):
                yield path
            elif issubclass(value, msgspec.Struct):
                yield from (f"{path}.{field}" for field in value.__struct_fields__)
            else:
                yield from class_names(value, path)


def commands():
    [choices] = [a.choices for a in parser()._actions if isinstance(a, argparse._SubParsersAction)]
    for name, command in choices.items():
        for action in command._actions[1:]:
            yield f"tutorium {name} {' '.join(action.option_strings) or action.dest.upper()}"


def variables():
    page = (ROOT / "docs" / "configuration.md").read_text(encoding="utf-8")
    return re.findall(r"TUTORIUM_[A-Z_]*[A-Z]", page)


async def routes(database_url):
    platform = "https://lms.invalid"
    lti = {
        "issuer": platform,
        "client_id": "tutorium",
        "deployments": ["1"],
        "auth_url": f"{platform}/auth",
        "jwks_url": f"{platform}/keys",
        "courses": {"1": "tutor"},
    }
    keys = {"api_key": "a" * 32, "operator_key": "o" * 32}
    async with running_tutor(database_url, server=keys, tables={"lti": {"lms": lti}}) as site:
        return [
            f"{method} {re.sub(r'<[^>]+>', '{}', rule.rule)}"
            for rule in site.tutor.app.url_map.iter_rules()
            for method in rule.methods - {"HEAD", "OPTIONS"}
        ]


async def test_the_public_surface_is_the_pinned_one(database_url):
    names = (name for name in python_names() if "._" not in name)
    found = {*names, *commands(), *variables(), *await routes(database_url)}
    pinned = PINNED.read_text(encoding="utf-8").splitlines()
    assert sorted(found - set(pinned)) == [], "add these to the list"
    lost = [old for old in set(pinned) - found if not any(extends(new, old) for new in found)]
    assert lost == []
    assert pinned == sorted(set(pinned))


def extends(new, old):
    """Whether each call that fits the old signature fits the new one."""
    (name, now), (old_name, before) = (
        re.match(r"([^(]*)\(?([^)]*)", s).groups() for s in (new, old)
    )
    now, before = now.split(", "), before.split(", ") if before else []
    added = [each for each in now if each not in before]
    by_position = list(takewhile(lambda each: not each.startswith("*"), before))
    return (
        name == old_name
        and set(before) <= set(now)
        and now[: len(by_position)] == by_position
        and all(each == "*" or each.endswith("=...") for each in added)
    )


def test_only_a_further_optional_argument_extends_a_signature():
    old = "f(a, b=..., *, c=...)"
    assert extends("f(a, b=..., e=..., *, d=..., c=...)", old)
    for new in "f(a, b=...)", "f(a, e=..., b=..., *, c=...)", "f(a, b=..., *, c=..., d)":
        assert not extends(new, old)
