/** TeX between $…$, $$…$$, \(…\) or \[…\]. KaTeX is fetched when the first formula appears. */

import { h } from "./dom.js";

const KATEX = new URL("vendor/katex-0.19.1/", import.meta.url);
const LIMIT = 5000; // characters in one formula

const INLINE = new RegExp(`^(?:${[
  /\$\$([^`]+?)\$\$/,
  /\\\[((?:\\[^[`]|[^\\`])+?)\\\]/,
  /\\\(((?:\\[^(`]|[^\\`])+?)\\\)/,
  // A lone $ must hug its formula and end before a non-word, so "$5 or $6" and "$A/$B" stay text.
  /\$(?!\s)((?:\\.|[^$`\\\n])+)(?<!\s)\$(?!\w)/,
].map((form) => form.source).join("|")})`);
const CLOSERS = { $$: "$$", "\\[": "\\]" };

/** A markdown-it plugin that yields "maths" tokens. */
export function mathsSyntax(markdown) {
  markdown.inline.ruler.before("escape", "maths", inlineRule);
  markdown.block.ruler.before("fence", "maths", blockRule, { alt: ["paragraph", "list"] });
}

function inlineRule(state, silent) {
  if (!"$\\".includes(state.src[state.pos])) return false;
  const match = INLINE.exec(state.src.slice(state.pos, Math.min(state.posMax, state.pos + LIMIT)));
  // Markdown also writes a literal bracket as \[, as in "a\[0\]".
  if (!match || (match[2] && !/^\s|[\\^_=]/.test(match[2]))) return false;
  if (!silent) {
    const token = state.push("maths", "", 0);
    token.content = match.slice(1).find(Boolean);
    token.meta = { display: Boolean(match[1] ?? match[2]) };
  }
  state.pos += match[0].length;
  return true;
}

/** A formula on lines of its own, which may look like Markdown's lists or heading rules. */
function blockRule(state, start, end, silent) {
  const line = (n) => state.src.slice(state.bMarks[n] + state.tShift[n], state.eMarks[n]).trimEnd();
  const first = line(start);
  const closer = CLOSERS[first.slice(0, 2)];
  if (!closer || first.includes(closer, 2)) return false;
  let tex = first.slice(2);
  for (let n = start + 1; n < end && line(n) && tex.length < LIMIT; n++) {
    tex += `\n${line(n)}`;
    if (line(n).startsWith("\\[")) return false;
    if (!line(n).includes(closer)) continue;
    if (!tex.endsWith(closer)) return false;
    if (silent) return true;
    const token = state.push("maths", "", 0);
    Object.assign(token, { content: tex.slice(0, -2), map: [start, n + 1], meta: { display: true } });
    state.line = n + 1;
    return true;
  }
  return false;
}

let loading;

function load() {
  const add = (element) => new Promise((onload, onerror) => {
    document.head.append(Object.assign(element, { onload, onerror }));
  });
  loading ??= Promise.all([
    add(h("script", { src: new URL("katex.min.js", KATEX) })),
    add(h("link", { rel: "stylesheet", href: new URL("katex.min.css", KATEX) })),
  ]).catch((error) => {
    loading = null;
    throw error;
  });
  return loading;
}

/** KaTeX sizes arrows and tall brackets by style attributes, which our CSP forbids; CSSOM is allowed. */
function toElement(tree) {
  const rename = ({ attributes, children = [] }) => {
    if (attributes?.style) {
      attributes["data-style"] = attributes.style;
      delete attributes.style;
    }
    children.forEach(rename);
  };
  rename(tree);
  const element = tree.toNode();
  for (const styled of element.querySelectorAll("[data-style]")) styled.style.cssText = styled.dataset.style;
  return element;
}

/** Shows the TeX itself until KaTeX has loaded, and for good if it is not valid. */
export function formula(tex, display) {
  const element = h("span", {
    class: display ? "maths display" : "maths",
    dir: "ltr",
    tabindex: display && 0,
    "data-key": `${display}:${tex}`,
  }, h("code", {}, tex));
  const typeset = () => {
    if (!element.isConnected) return; // `morph` kept an equal one
    const options = { displayMode: display, trust: false, strict: "ignore", maxSize: 20 };
    element.replaceChildren(toElement(globalThis.katex.__renderToDomTree(tex, options)));
  };
  load().then(typeset).catch(() => {});
  return element;
}
