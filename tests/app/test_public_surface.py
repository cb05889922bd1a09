"""What a program may rely on: the names that the user docs show. To remove or change a line of the
list takes an upgrade step in CHANGELOG.md, unless a function only gains an optional argument."""

import argparse
import dataclasses
import inspect
import re
from pathlib import Path

import msgspec

import tutorium
import tutorium.load
import tutorium.responses
from support.paths import ROOT
from support.server import running_tutor
from tutorium.cli import parser

PINNED = Path(__file__).with_name("public_surface.txt")
FOR_DEVELOPERS = ("architecture", "development")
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


def shown_words():
    """Those in the code samples and code spans of the user docs."""
    pages = [each for each in (ROOT / "docs").glob("*.md") if each.stem not in FOR_DEVELOPERS]
    text = "\n".join(each.read_text(encoding="utf-8") for each in [ROOT / "README.md", *pages])
    code = " ".join(found[0] for found in re.finditer(r"(?s)```.*?```|`[^`]+`", text)).lower()
    return {*re.findall(r"\w+", code), *re.findall(r"[\w-]+", code)}


def last_word(line):
    return re.findall(r"[\w-]+", line.partition("(")[0])[-1].lower()


async def test_the_list_holds_just_what_the_docs_show(database_url):
    names = (name for name in python_names() if "._" not in name)
    found = {*names, *commands(), *variables(), *await routes(database_url)}
    words = shown_words() | {"get"}  # which is all of `GET /`
    shown = sorted(line for line in found if last_word(line) in words)
    assert PINNED.read_text(encoding="utf-8").splitlines() == shown
