"""Pasting, dropping and picking files."""

from playwright.sync_api import expect

from support.browser import accessibility_findings
from support.pictures import photo, pictures_in, screenshot

GIVE = """(box, {how, files, texts}) => {
  const data = new DataTransfer();
  for (const [name, bytes] of files) data.items.add(new File([new Uint8Array(bytes)], name));
  for (const [type, text] of Object.entries(texts)) data.setData(type, text);
  const options = { clipboardData: data, dataTransfer: data, bubbles: true, cancelable: true };
  return box.dispatchEvent(new (how === "paste" ? ClipboardEvent : DragEvent)(how, options));
}"""


def give(tutor, how, files, texts=None):
    """Whether the page left the event to the browser."""
    files = [(name, list(data)) for name, data in files.items()]
    return tutor.box.evaluate(GIVE, {"how": how, "files": files, "texts": texts or {}})


def in_tray(tutor):
    return tutor.root.locator("#tray li:not(.busy)")


def test_a_pasted_screenshot_outlives_a_reload_and_goes_with_no_words(tutor, fake):
    give(tutor, "paste", {"image.png": screenshot()})
    expect(in_tray(tutor)).to_have_count(1)
    tutor.page.reload()
    expect(in_tray(tutor).get_by_role("img", name="image.png")).to_be_visible()
    assert accessibility_findings(tutor.page) == []
    tutor.button("Send").click()
    sent = tutor.page.locator(".turn:not(.unsent) .question").get_by_role("img", name="image.png")
    expect(sent).to_be_visible()
    tutor.finished()
    assert len(pictures_in(fake.requests[-1])) == 1
    expect(in_tray(tutor)).to_have_count(0)
    expect(tutor.page.get_by_role("navigation").locator("li .row")).to_have_text(["image.png"])
    sent.click()
    expect(tutor.page.get_by_role("dialog").get_by_role("img")).to_have_js_property(
        "naturalWidth", 400
    )
    tutor.page.go_back()
    expect(tutor.page.get_by_role("dialog")).to_have_count(0)
    tutor.button("Ask the teacher").click()
    expect(tutor.page.get_by_role("dialog")).to_contain_text("Your files are not sent")
    expect(tutor.page.get_by_label("Your question", exact=True)).to_have_attribute("required", "")


def test_an_edit_keeps_the_files_that_are_left_in_the_box(tutor, fake):
    give(tutor, "drop", {"<b>.py": b"print(secret_word)", "work.jpg": photo()})
    expect(in_tray(tutor)).to_have_count(2)
    tutor.ask("Why?")
    assert pictures_in(fake.requests[-1]) and "secret_word" in str(fake.requests[-1])
    for name, left in ("work.jpg", 1), ("<b>.py", 0):
        tutor.button("Edit your question").click()
        tutor.button(f"Remove {name}").click()
        tutor.ask(f"Why, without {name}?")
        expect(tutor.page.locator(".question .files li")).to_have_count(left)
        expect(tutor.page.get_by_title(f"Why, without {name}?", exact=True)).to_have_count(1)
        assert not pictures_in(fake.requests[-1])
        assert ("secret_word" in str(fake.requests[-1])) == bool(left)


def test_each_file_that_is_not_taken_is_named_and_the_rest_stay(tutor):
    problem = tutor.page.get_by_role("alert")
    give(tutor, "drop", {"a.pdf": b"%PDF-1.7\n", "b.txt": "zèbre".encode("cp1252"), "c.py": b"1"})
    expect(problem).to_contain_text("a.pdf: ")
    expect(problem).to_contain_text("b.txt: It is not UTF-8")
    give(tutor, "drop", {"d": b"1", "e": b"1", "f": b"1"})
    expect(problem).to_have_text("A message can have at most 4 files.")
    assert give(tutor, "paste", {"w.png": screenshot()}, {"text/html": "x", "text/plain": "x"})
    expect(in_tray(tutor)).to_have_text(["b.txt", "c.py"])


def test_a_message_does_not_leave_without_a_file_that_is_on_its_way(tutor, fake):
    held = []
    tutor.page.route("**/attachments?*", lambda route: held.append(route), times=1)
    give(tutor, "drop", {"a.py": b"print(secret_word)"})
    tutor.until(lambda: held)
    tutor.send("Why?")
    expect(tutor.page.get_by_role("alert")).to_contain_text("still on its way")
    expect(tutor.box).to_have_value("Why?")
    held[0].continue_()
    expect(in_tray(tutor)).to_have_count(1)
    tutor.ask("Why?")
    assert "secret_word" in str(fake.requests[-1])


def test_a_failed_upload_is_tried_again_and_a_stalled_one_given_up(tutor, fake):
    tutor.page.route("**/attachments?*", lambda route: route.abort(), times=1)
    give(tutor, "paste", {"a.py": b"print(secret_word)"})
    tutor.button("Try again").click()
    expect(in_tray(tutor)).to_have_text(["a.py"])
    held = []
    tutor.page.route("**/attachments?*", lambda route: held.append(route), times=1)
    give(tutor, "drop", {"b.py": b"print(other_word)"})
    tutor.until(lambda: held)
    tutor.button("Remove b.py").click()
    tutor.ask("Why?")
    assert "secret_word" in str(fake.requests[-1]) and "other_word" not in str(fake.requests[-1])


def test_a_reload_names_the_file_that_it_dropped(tutor):
    held = []
    tutor.page.route("**/attachments?*", lambda route: held.append(route), times=1)
    give(tutor, "drop", {"slow.py": b"print(1)"})
    tutor.until(lambda: held)
    tutor.page.reload()
    expect(tutor.page.get_by_role("alert")).to_contain_text("attach it again: slow.py")
    tutor.page.reload()
    tutor.prose.wait_for()
    expect(tutor.page.locator("#problem")).to_be_empty()
