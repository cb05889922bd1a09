"""Packages with an IMS manifest: Canvas's, Brightspace's, Blackboard's and unknown ones."""

import pytest

from support.exports import element, tags, tree_of, words_served
from tutorium.course.document import LeftOut
from tutorium.course.settings import CourseSettings
from tutorium.course.sources.exports import manifests
from tutorium.course.sources.exports.zones import zone_named

PAST, FUTURE, FAR = "2020-01-01T00:00:00", "2090-01-01T00:00:00", 4e9


@pytest.fixture
def read(tmp_path):
    def read(files, *resources, items="", id="m"):
        inner = tags(organizations=tags(organization=items), resources="".join(resources))
        manifest = element("manifest", inner, identifier=id)
        tree = tree_of(files | {"imsmanifest.xml": manifest}, tmp_path)
        plan = manifests.plan(tree, CourseSettings(id="c"))
        return plan, lambda *now: words_served(plan, tree, *now)

    return read


def resource(id, href, type="webcontent", **more):
    return element("resource", identifier=id, href=href, type=type, **more)


def wiki(body, **meta):
    return "".join(f'<meta name="{key}" content="{value}">' for key, value in meta.items()) + body


def test_canvas_locks_pages_and_opens_hidden_files_by_link(read):
    def to(name):
        return f'<a href="%24IMS-CC-FILEBASE%24/Uploaded%20Media/{name}.txt?canvas_=1">'

    names = ("linked", "unlinked", "later", "locked", "behind")
    meta = element("folder", tags(hidden="true"), path="Uploaded Media")
    meta += element("file", tags(locked="true"), identifier="f")
    files = {
        "course_settings/files_meta.xml": tags(fileMeta=meta),
        "wiki_content/a.html": wiki("openword" + to("linked") + to("locked")),
        "wiki_content/b.html": wiki("closedword" + to("behind"), lock_at=PAST),
        "wiki_content/c.html": wiki(to("later"), unlock_at=FUTURE),
        "essay/essay.html": "essayword",
        "essay/assignment_settings.xml": tags(assignment=tags(lock_at=PAST)),
        **{f"web_resources/Uploaded Media/{name}.txt": f"{name}word" for name in names},
    }
    _, served = read(files, resource("f", "web_resources/Uploaded Media/locked.txt"))
    assert served() == {"open", "linked", "essay"}
    assert served(FAR) == {"open", "linked", "essay", "later"}


def test_canvas_modules_that_open_after_work_are_held(read):
    def module(id, pages, requirement="must_view", needs="", **facts):
        items = "".join(element("item", tags(identifierref=p), identifier=p) for p in pages)
        task = element("completionRequirement", tags(identifierref=pages[0]), type=requirement)
        inner = tags(items=items, prerequisite=tags(identifierref=needs), **facts) + task
        return element("module", inner, identifier=id)

    modules = module("1", "a") + module(
        "2", "bc", "min_score", "1", require_sequential_progress="true"
    )
    modules += module("3", "d", needs="2") + module("4", "e", needs="3")
    files = {f"wiki_content/{each}.html": f"{each}word" for each in "abcde"}
    resources = [resource(path[-6], path) for path in files]
    plan, served = read(files | {"course_settings/module_meta.xml": tags(m=modules)}, *resources)
    assert served() == {"a", "b"} and not any(each.hidden for each in plan.places.values())


def test_a_canvas_item_keeps_its_identity_under_a_new_title_and_is_due_in_the_courses_zone(read):
    course = tags(time_zone="Eastern Time (US &amp; Canada)")
    for name in ("essay", "report"):
        files = {
            "course_settings/course_settings.xml": element("course", course, identifier="g1"),
            f"wiki_content/{name}.html": wiki("Text", identifier="g2"),
            f"g3/{name}.html": "Text",
            "g3/assignment_settings.xml": tags(assignment=tags(due_at="2027-01-23T04:59:59")),
        }
        plan, _ = read(files, resource("g3", f"g3/{name}.html"))
        page, essay = plan.places.values()
        assert (plan.export, page.item, essay.item) == ("canvas:g1", "g2", "g3")
        assert essay.preface == "Due: Friday 22 January 2027 (2027-01-22), 23:59 EST"
        assert essay.due == 1800680399 and not essay.needs_zone


def test_names_of_time_zones():
    names = ["Helsinki", "Europe/Oslo", "New Delhi"]
    assert [zone_named(each).key for each in names] == [
        "Europe/Helsinki",
        "Europe/Oslo",
        "Asia/Kolkata",
    ]
    assert zone_named("Mid-Atlantic") is None and zone_named("../etc") is None


def test_brightspace(read):
    def item(id, *inner, **facts):
        inner = tags(title=id.title()) + "".join(inner)
        return element("item", inner, identifier=id, identifierref=id, **facts)

    def folder(name, inner="", **facts):
        instructions = tags(instructions=tags(text=f"{name}word"))
        return element("folder", instructions + inner, name=name, id=name, **facts)

    def news(name, **facts):
        attached = tags(attachment_set=tags(file=tags(file_name=f"{name}.txt")))
        return element("item", tags(content=f"{name}word", **facts) + attached, id=name)

    topics = {
        "open": {},
        "off": {"isvisible": "False"},
        "later": {"date_start": FUTURE},
        "ended": {"date_end": PAST},
        "earned": {"condition_set": "1"},
    }
    items = item("week", *(item(id, **topics[id]) for id in topics), description="aboutword")
    items += item("unseen", item("inner"), isvisible="False")
    coming = tags(availability_start=tags(availability_date=FUTURE))
    folders = folder("essay", tags(date_due=FUTURE)) + folder("coming", coming)
    folders += folder("hidden", is_hidden="true") + folder("few", folder_is_retricted="true")
    files = {f"x/{id}.html": f"{id}word" for id in (*topics, "inner", "unlisted")}
    files |= {
        "x/open.html": 'openword <a href="/content/enforced/7-bio/x/next.html">',
        "x/next.html": 'nextword <a href="../last.txt"> <a href="off.html">',
        "last.txt": "lastword",
        "dropbox_d2l.xml": "\ufeff" + tags(dropbox=folders),
        "news_d2l.xml": tags(news=news("hello", is_draft="False") + news("draft", is_draft="True")),
        "news/hello.txt": "attachedword",
        "news/draft.txt": "draftfileword",
        "quiz_d2l_1.xml": "quizword",
        "syllabus_d2l.xml": element("syllabus", description="<p>overviewword</p>"),
        "_attachment_dropbox/essay/task.txt": "taskword",
        "_attachment_dropbox/hidden/task.txt": "hiddentaskword",
    }
    plan, served = read(
        files,
        resource("syllabus", "syllabus_d2l.xml", material_type="d2lsyllabus"),
        *(resource(id, f"x\\{id}.html", material_type="content") for id in (*topics, "inner")),
        *(resource(id, f"{id}_d2l.xml", material_type=f"d2l{id}") for id in ("dropbox", "news")),
        resource("quiz", "quiz_d2l_1.xml", material_type="d2lquiz"),
        items=items,
        id="D2L_7",
    )
    now = {"open", "about", "next", "last", "essay", "hello", "attached", "overview", "task"}
    assert (served(), served(FAR)) == (now, now | {"later", "coming"})
    assert plan.export == "brightspace:7" and plan.places["x/earned.html"].doubt
    assert (plan.places["x/open.html"].title, plan.places["x/open.html"].chapter) == (
        "Open",
        "Week",
    )
    assert "quiz" in plan.skipped["quiz_d2l_1.xml"]


def test_blackboards_own_package_is_refused_by_name(read):
    with pytest.raises(LeftOut, match=r"Blackboard.*Common Cartridge"):
        read({"a.txt": "A"}, resource("a", "", "resource/x-bb-document"))


@pytest.mark.parametrize(
    ("of_resource", "of_item", "is_held"),
    [
        ({}, {"isvisible": "true", "completion_type": "2", "locked": "false"}, False),
        ({"type": "x-otherlms/page"}, {}, True),
        ({"scormtype": "sco"}, {}, True),
        ({}, {"published": "false"}, True),
        ({}, {"releaseOn": FUTURE}, True),
    ],
)
def test_what_is_not_understood_is_held(read, of_resource, of_item, is_held):
    items = element("item", identifierref="a", **of_item)
    plan, _ = read({"a.html": "A"}, resource("a", "a.html", **of_resource), items=items)
    assert bool(plan.places["a.html"].doubt) == is_held
