"""Every link of the manual, and every mention of its pages in the source, leads somewhere."""

import re

from support.paths import ROOT

MANUAL = sorted((ROOT / "docs").glob("*.md"))
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", ROOT / "benchmarks/README.md", *MANUAL]
PACKAGES = ["app", "http", "actors", "practice", "chatbots", "course", "db", "core", "responses"]


def prose(page):
    return re.sub(r"(?ms)^```.*?^```", "", page.read_text(encoding="utf-8"))


def anchors(page):
    """As GitHub makes them from headings."""
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    targets = re.findall(r"\]\((?!https?:)([^)]+)\)", re.sub(r"`[^`]+`", "", prose(page)))
    for path, _, anchor in (target.partition("#") for target in targets):
        yield (page.parent / path).resolve() if path else page, anchor


def test_every_link_leads_to_a_file_and_a_heading():
    broken = [
        f"{page.name}: {target.name}#{anchor}"
        for page in PAGES
        for target, anchor in links(page)
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]
    assert broken == []


def test_the_readme_links_to_every_page():
    assert set(MANUAL) - {target for target, _ in links(ROOT / "README.md")} == set()


def test_the_source_names_only_pages_that_exist():
    folders = [ROOT / name for name in [*PACKAGES, "benchmarks", "examples"]]
    files = [ROOT / "compose.yaml", *(each for folder in folders for each in folder.rglob("*"))]
    named = {
        name
        for each in files
        if each.suffix in {".py", ".js", ".toml", ".yaml", ".sql"} and "vendor" not in each.parts
        for name in re.findall(r"\bdocs/([\w-]+\.md)", each.read_text(encoding="utf-8"))
    }
    assert "configuration.md" in named
    assert named - {page.name for page in MANUAL} == set()
