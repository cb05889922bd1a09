import gzip
import json
import re
import shutil
from types import SimpleNamespace
from urllib.parse import urljoin

import pytest
from quart_trio import QuartTrio

from support.paths import ROOT
from tutorium.http import assets
from tutorium.http.pages import pages

VENDOR = ROOT / "http" / "web" / "vendor"


def client(mount=None):
    app = QuartTrio(__name__, static_folder=None)
    named = {"python": [SimpleNamespace(course=None)]}
    served = pages(
        "/api/v0/bots",
        lambda key: named.get(key, []),
        lambda _: ["https://course.example"],
        lambda _: None,
    )
    app.register_blueprint(served, url_prefix=mount)
    return app.test_client()


def test_every_library_that_a_page_names_is_gathered_with_its_licence():
    sources = [
        file.read_text() for file in VENDOR.parent.rglob("*.js") if VENDOR not in file.parents
    ]
    named = set(re.findall(r'"[./]*vendor/(.+?)"', "".join(sources)))
    assert len(named) > 3
    for name in named:
        assert (VENDOR / name).exists()
        folder, slash, _ = name.partition("/")
        licence = VENDOR / folder / "LICENSE" if slash else (VENDOR / name).with_suffix(".LICENSE")
        assert "copyright" in licence.read_text().lower()


def test_the_lock_file_pins_every_package_and_names_no_registry():
    packages = json.loads((ROOT / "package-lock.json").read_text())["packages"]
    del packages[""]
    assert all("integrity" in entry and "resolved" not in entry for entry in packages.values())


@pytest.mark.parametrize(
    ("query", "ancestors"),
    [
        ("", "'self'"),
        ("?chatbot=x", "'self'"),
        ("?chatbot=python", "'self' https://course.example"),
    ],
)
async def test_the_policy_allows_only_this_server_and_the_chatbots_sites(query, ancestors):
    response = await client().get(f"/{query}")
    policy = dict(r.split(" ", 1) for r in response.headers["Content-Security-Policy"].split("; "))
    assert policy.pop("frame-ancestors") == ancestors
    assert policy["default-src"] == "'none'"
    assert policy.pop("img-src") == "'self' blob:"  # for a learner's own pictures
    assert set(policy.values()) == {"'none'", "'self'"}
    assert response.headers["X-Content-Type-Options"] == "nosniff"


async def test_every_address_in_the_page_stays_under_its_mount():
    mounted = client("/tutor")
    page = await (await mounted.get("/tutor/")).get_data(as_text=True)
    api = re.search(r'name="tutorium-api" content="(.*?)"', page)[1]
    assert urljoin("/tutor/", api) == "/tutor/api/v0/bots"
    addresses = re.findall(r'(?:src|href)="([^#].*?)"', page)
    assert addresses
    for address in addresses:
        assert (await mounted.get(urljoin("/tutor/", address))).status_code == 200


async def test_files_are_compressed_and_revalidated_and_libraries_cached():
    http = client()
    plain = await http.get("/static/stream.js")
    packed = await http.get("/static/stream.js", headers={"Accept-Encoding": "gzip, br"})
    assert gzip.decompress(await packed.get_data()) == await plain.get_data()
    assert plain.headers["Cache-Control"] == "no-cache"
    again = await http.get("/static/stream.js", headers={"If-None-Match": plain.headers["ETag"]})
    assert again.status_code == 304
    library = next(VENDOR.glob("katex-*/katex.min.js")).relative_to(VENDOR)
    assert "immutable" in (await http.get(f"/static/vendor/{library}")).headers["Cache-Control"]
    bundled = await http.get("/static/vendor/cjk-friendly.js")
    assert bundled.headers["Cache-Control"] == "no-cache"


@pytest.mark.parametrize("name", ["../pages.py", "..%2Fpages.py", "index.html", "vendor", "%00.js"])
async def test_nothing_else_is_served(name):
    assert (await client().get(f"/static/{name}")).status_code == 404


async def test_a_page_is_one_script_and_one_style_sheet_until_one_of_its_files_is_edited(
    tmp_path, monkeypatch
):
    web = shutil.copytree(VENDOR.parent, tmp_path / "web")
    monkeypatch.setattr(assets, "_WEB", web)
    http = client()

    async def named():
        page = await (await http.get("/")).get_data(as_text=True)
        return re.findall(r'"(static/[^"]+\.(?:js|css)\?v=\w+)"', page)

    style, script = await named()
    assert "immutable" in (await http.get(style)).headers["Cache-Control"]
    assert "immutable" in (await http.get(script)).headers["Cache-Control"]
    # During an upgrade, a node may be asked for another's version.
    assert (await http.get(f"{script}0")).headers["Cache-Control"] == "no-cache"

    (web / "chat.js").write_text("// edited")
    assert (await named())[-1].startswith("static/main.js")
    assert await (await http.get("/static/chat.js")).get_data() == b"// edited"
