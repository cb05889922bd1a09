"""A source as its learner knows it: a PDF's own page, and figures in their places."""

import pytest
from playwright.sync_api import expect

from support.pdfs import Pdf, coloured


def cite(tutor, fake, site, question, path):
    url = f"{site.url}/api/chatbots/changing/page-id?address={path}"
    tutor.until(lambda: tutor.page.request.get(url).json())
    fake.script("So【0:1†source】.")
    tutor.ask(question)
    tutor.answer.locator(".sources button").click()


@pytest.mark.parametrize("width", [1280, 375])
def test_a_pdfs_page_opens_with_the_passage_highlighted(visit, fake, site, width):
    pdf = Pdf()
    pdf.put(50, 100, "Saddles come in many shapes.")
    pdf.put(50, 600, "Valves", 16)
    pdf.put(50, 630, "A presta valve has a locknut.")
    pdf.add_page()
    pdf.put(50, 100, "Bells ring.")
    (site.changing_course / "parts.pdf").write_bytes(pdf.data)
    tutor = visit("changing", viewport={"width": width, "height": 700})
    cite(tutor, fake, site, "presta locknut", "parts.pdf")
    page = tutor.page
    picture, marks = page.get_by_role("img", name="Page 1"), page.locator(".sheet mark")
    expect(marks).to_have_count(2)
    expect(marks.last).to_be_in_viewport()
    expect(page.get_by_label("Cited passage")).to_be_in_viewport()
    sheet, mark = picture.bounding_box(), marks.last.bounding_box()
    assert sheet["x"] + sheet["width"] <= width
    assert (mark["y"] - sheet["y"]) / sheet["height"] == pytest.approx(622 / 842, abs=0.01)
    expect(tutor.button("Previous page")).to_be_disabled()
    tutor.button("Next page").click()
    expect(page.get_by_role("img", name="Page 2")).to_be_visible()
    expect(marks).to_have_count(0)
    (site.changing_course / "parts.pdf").unlink()


def test_a_figure_shows_in_its_place(visit, fake, site):
    (site.changing_course / "lamp.png").write_bytes(coloured("blue"))
    (site.changing_course / "lamps.md").write_text(
        "# Lamps\n\nA dynamo glows.\n\n![A lamp](lamp.png)"
    )
    tutor = visit("changing")
    cite(tutor, fake, site, "dynamo", "lamps.md")
    expect(
        tutor.page.get_by_label("Cited passage").get_by_role("img", name="A lamp")
    ).to_be_visible()
    for name in ("lamp.png", "lamps.md"):
        (site.changing_course / name).unlink()
