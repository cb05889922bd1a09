/** Citation markers in an answer's prose, and the numbered sources that they lead to. */

import { h } from "./dom.js";
import { t } from "./language.js";
import { localPassage, localPlace } from "./places.js";

// Only this form cites. A plain "[2]" may as well be an index, or a reference in quoted text.
const MARKERS = /【(?:\p{Nd}{1,4}:)?(\p{Nd}{1,4})†[^【】\n]{0,80}】/gu;
const UNFINISHED_MARKER = /【(?:\p{Nd}{1,4}(?::\p{Nd}{0,4})?(?:†[^【】\n]{0,80})?)?$/u;
const CODE_OR_MATHS = /^[ >]*(```|~~~)[^]*?^[ >]*\1(?:【[^】\n]*】)*|`[^`\n]+`|\$\$[^]+?\$\$|\\\[[^]+?\\\]|\\\(.+?\\\)|\$[^\s$][^$\n]*(?<! )\$/gm;
const OPENING_WORDS = 8;

export const withoutUnfinishedMarker = (text) => text.replace(UNFINISHED_MARKER, "");

/** `text` without its markers, and those. */
export const partMarkers = (text) => [text.replace(MARKERS, ""), (text.match(MARKERS) ?? []).join("")];

/** Splits prose into strings and citation buttons. `citations` maps a turn's numbers to its rows. */
export function linkMarkers(text, citations) {
  const nodes = [];
  let from = 0;
  for (const match of text.matchAll(MARKERS)) {
    const n = Number(match[1]);
    const before = text.slice(from, match.index);
    from = match.index + match[0].length;
    // No space is left hanging before a button, or before the full stop after a dropped marker.
    const tight = citations.has(n) || !/^[\p{L}\p{N}]/u.test(text.slice(from, from + 1));
    nodes.push(tight ? before.trimEnd() : before);
    if (citations.has(n)) {
      nodes.push(h("button", { type: "button", class: "cite", "data-cite": n, "data-key": `cite:${n}` }));
    }
  }
  return [...nodes, text.slice(from)].filter(Boolean);
}

/** Where in the course a citation is, below its page's title. */
export function placeOf({ title, heading, location }) {
  const repeats = heading === title || heading?.toLowerCase() === location; // as an untitled slide's does
  return [!repeats && heading, location && localPlace(location)].filter(Boolean).join(" · ");
}

const passageOf = ({ page_id, content }) => `${page_id}\n${content}`;

/** Numbers the buttons under `element` from 1 by first use, and returns their citations in order. */
export function numberCitations(element, citations) {
  const numbers = new Map(); // two searches may find one passage
  const used = [];
  for (const button of element.querySelectorAll(".cite")) {
    const citation = citations.get(Number(button.dataset.cite));
    if (!citation) continue;
    const passage = passageOf(citation);
    if (!numbers.has(passage)) numbers.set(passage, used.push(citation));
    const number = String(numbers.get(passage));
    if (button.textContent === number) continue;
    button.textContent = number;
    button.title = [citation.title, placeOf(citation)].filter(Boolean).join(" · ");
    button.setAttribute("aria-label", t("Source {number}: {title}", { number, title: citation.title }));
  }
  return used;
}

/** A passage's first words, without its heading or Markdown's marks. */
function openingOf({ content }) {
  const words = localPassage(content)
    .slice(0, 1000)
    .replace(/^[ \t]*(?:#{1,6} |```|~~~).*$|^[ \t]*(?:>|[-*+] )|`|(?<![\w)])\*\*|\*\*(?![\w(])|\]\([^)]*\)|\[(?=[^\][]*\]\()/gm, "")
    .trim()
    .split(/\s+/);
  return `“${words.slice(0, OPENING_WORDS).join(" ").replace(/[.,:;]+$/, "")}…”`;
}

/** What a source's card says below its title: its place, unless another card would say the same. */
function detailOf(citation, used) {
  const place = placeOf(citation);
  const alike = used.filter((other) => other.title === citation.title && placeOf(other) === place);
  return alike.length > 1 && citation.content ? openingOf(citation) : place;
}

function passageCard(citation, all, number) {
  return h("li", {},
    h("button", { type: "button", "data-cite": citation.citation_number },
      number && h("span", { class: "number" }, String(number)),
      h("span", { class: "name", dir: "auto" },
        h("b", {}, citation.title), " ", h("small", {}, detailOf(citation, all)))));
}

export function sourceList(used) {
  return h("ol", { class: "sources", "aria-label": t("Sources") },
    used.map((citation, index) => passageCard(citation, used, index + 1)));
}

/** For an answer that cites nothing. It may not rest on these passages, so they are not called sources. */
export function givenList(citations) {
  const given = [...new Map([...citations.values()].map((row) => [passageOf(row), row])).values()];
  return h("details", { class: "given" },
    h("summary", {}, t("What the tutor was given")),
    h("p", {}, t("The answer cites none of these passages, and may not be based on them.")),
    h("ul", { class: "sources" }, given.map((citation) => passageCard(citation, given, null))));
}

/** `text` for the clipboard, with markers numbered as on the page and the sources listed. */
export function plainCopy(text, citations, used) {
  const numberOf = ({ page_id, content }) =>
    used.findIndex((other) => other.page_id === page_id && other.content === content) + 1;
  // In code, "[1]" would be an index.
  const outside = text.replace(CODE_OR_MATHS, (whole, fence) => partMarkers(whole).filter(Boolean).join(fence ? "\n" : ""));
  const body = outside.replace(MARKERS, (_, number) => {
    const citation = citations.get(Number(number));
    return citation && numberOf(citation) ? `[${numberOf(citation)}]` : "";
  });
  const list = used.map((c, i) => `[${i + 1}] ${c.title} ${c.document_url ?? ""}`.trimEnd());
  return [body, list.join("\n")].filter(Boolean).join("\n\n");
}
