/** The panel that shows a cited passage, highlighted within its page. */

import { covered, uncovered } from "./back.js";
import { placeOf } from "./citations.js";
import { byId, h } from "./dom.js";
import { t } from "./language.js";
import { parseBlocks, renderBlock, safeAddress } from "./markdown.js";
import { showOriginal } from "./original.js";
import { localPassage } from "./places.js";
import { markSupport } from "./support.js";

const dialog = byId("source");
const body = byId("source-body");
const roomBeside = matchMedia("(min-width: 1100px)");
let shown = null;
let opener = null;

export function closeSource() {
  shown = null;
  dialog.close();
}

byId("close-source").onclick = closeSource;
dialog.addEventListener("close", () => {
  if (dialog.open) return;
  uncovered(closeSource);
  opener?.focus({ preventScroll: true });
});
roomBeside.addEventListener("change", closeSource);

export async function openSource(api, citation, button) {
  [shown, opener] = [citation, button];
  byId("source-title").textContent = citation.title || t("Source");
  byId("source-place").textContent = placeOf(citation);
  const address = safeAddress(citation.document_url);
  Object.assign(byId("source-link"), { hidden: !address, href: address ?? "" });
  dialog.querySelector(".original")?.remove();
  body.replaceChildren(h("p", { class: "activity busy" }, t("Opening the page…")));
  if (!dialog.open && roomBeside.matches) dialog.show();
  else if (!dialog.open) dialog.showModal();
  if (!roomBeside.matches) covered(closeSource);

  let page = null;
  let note = null;
  try {
    if (citation.page_id) page = await api.call("GET", `pages/${encodeURIComponent(citation.page_id)}`);
  } catch (error) {
    note = error.status === 404 ? t("This page is no longer in the course.") : t("The page could not be loaded.");
  }
  if (shown !== citation) return;
  const [start, end] = page ? placeIn(page.text, citation.content) : [-1, -1];
  if (page && start < 0) note = t("This page has changed since the answer.");

  const env = {};
  const pieces = start < 0
    ? ["", citation.content, ""]
    : cut(page.text, [start, end], env);
  const [before, cited, after] = pieces.map((piece) =>
    parseBlocks(localPassage(piece), env).map((block) => renderBlock(block, { base: address })));
  const passage = h("section", { class: "passage", tabindex: -1, "aria-label": t("Cited passage"), hidden: !citation.content }, cited);
  body.replaceChildren(
    note ? h("p", { class: "notice" }, citation.content ? `${note} ${t("Here is the passage as it was cited.")}` : note) : "",
    h("div", { class: "prose" }, before, passage, after),
  );
  if (start >= 0) showOriginal(api, page, citation, body, passage);
  (citation.content ? passage : body).focus({ preventScroll: true });
  body.scrollTop = note ? 0 : passage.offsetTop - 72;
  markSupport(passage, button)?.scrollIntoView({ block: "nearest" });
}

/** A passage may be some of a table's rows, after the table's header. The start is -1 if any line is gone. */
function placeIn(text, content) {
  const whole = text.indexOf(content);
  if (whole >= 0) return [whole, whole + content.length];
  let [start, end] = [-1, 0];
  for (const line of content.split("\n")) {
    const at = text.indexOf(line, end);
    if (at < 0) return [-1, -1];
    if (start < 0) start = at;
    if (/^\|[-:| ]+\|$/.test(line)) start = -1;
    end = at + line.length;
  }
  return [start, end];
}

/** Cuts Markdown at `offsets` into pieces that each stand alone, though a cut is in code or a table. */
function cut(text, offsets, env) {
  const blocks = parseBlocks(text, env);
  const lines = text.split("\n");
  const pieces = [];
  let [from, reopen] = [0, ""];
  for (const offset of offsets) {
    pieces.push(reopen + text.slice(from, offset));
    // Counted from the text that follows, so that a cut at the end of a block is outside it.
    const next = offset + text.slice(offset).match(/^\s*/)[0].length;
    const line = text.slice(0, next).split("\n").length - 1;
    const block = blocks.find(({ lines: [first, last] }) => first < line && line < last);
    const headLines = { fence: 1, table_open: 2 }[block?.tokens[0].type];
    reopen = headLines ? `${lines.slice(block.lines[0], block.lines[0] + headLines).join("\n")}\n` : "";
    from = headLines && text[offset] === "\n" ? offset + 1 : offset;
  }
  return [...pieces, reopen + text.slice(from)];
}
