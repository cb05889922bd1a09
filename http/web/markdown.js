/**
 * Markdown from a model or a course, as elements.
 *
 * Safe by construction rather than by filtering: markdown-it only tokenizes, and elements are built
 * here from its fixed set of tags. Raw HTML stays text, an image becomes a link, and the only
 * attribute taken from the text is an http, https or mailto address.
 */

import { linkMarkers, partMarkers } from "./citations.js";
import { codeBlock } from "./code.js";
import { directionOf } from "./direction.js";
import { h, morph } from "./dom.js";
import { signsAsWritten } from "./emphasis.js";
import { t } from "./language.js";
import { formula, mathsSyntax } from "./maths.js";
import { pipesInCells } from "./tables.js";
import cjkFriendly from "./vendor/cjk-friendly.js";
import markdownIt from "./vendor/markdown-it-15.0.3/markdown-it.esm.min.mjs";

const parser = markdownIt({ html: false, maxNesting: 30 }).use(mathsSyntax).use(pipesInCells).use(cjkFriendly).use(signsAsWritten);

// Not markdown-it's linkify, which would take a citation marker for part of the address.
const BARE_ADDRESS = /(\bhttps?:\/\/(?:[^\s<>"()]|\([^\s()]*\))*(?:[\p{L}\p{N}_/=#-]|\([^\s()]*\)))/u;
const NO_CITATIONS = new Map();

/** `address` if it is safe to link to, made absolute against `base`; otherwise null. */
export function safeAddress(address, base) {
  try {
    const url = new URL(address, base || undefined);
    return ["http:", "https:", "mailto:"].includes(url.protocol) ? url.href : null;
  } catch {
    return null;
  }
}

function link(address, base, ...children) {
  const href = safeAddress(address, base);
  if (!href) return h("span", {}, children);
  return h("a", { href, title: href, target: "_blank", rel: "noopener noreferrer" }, children);
}

function opened(token, options) {
  if (token.hidden) return null; // the paragraphs of a tight list
  if (token.tag === "a") return link(token.attrGet("href"), options.base);
  if (token.tag === "ol") return h("ol", { start: token.attrGet("start") });
  if (token.type === "heading_open") {
    // Text may start at any level, but below the page's own headings.
    return h("h3", { class: token.tag });
  }
  const alignment = token.attrGet("style")?.match(/right|center/)?.[0];
  return h(token.tag, { class: alignment, tabindex: token.tag === "table" && 0 });
}

function prose(text, parent, { citations }) {
  const inLink = parent.closest("a");
  const nodes = citations ? linkMarkers(text, inLink ? NO_CITATIONS : citations) : [text];
  if (inLink) return nodes;
  const within = (pattern, make) => (node) => typeof node !== "string" ? [node]
    : node.split(pattern).map((piece, i) => (i % 2 ? make(piece) : piece)).filter(Boolean);
  // A table cell has no other way to break a line.
  const lines = parent.closest("td, th") ? nodes.flatMap(within(/(<br ?\/?>)/i, () => h("br"))) : nodes;
  return lines.flatMap(within(BARE_ADDRESS, (address) => link(address, null, address)));
}

/** Code or maths. A marker in it is no part of it, and cites after it. */
function verbatim(token, parent, options) {
  const [content, markers] = options.citations ? partMarkers(token.content) : [token.content, ""];
  const cites = prose(markers, parent, options);
  if (token.type === "code_inline") return [content && h("code", {}, content), ...cites];
  const element = token.type === "maths" ? formula(content, token.meta.display) : codeBlock(content, token.info);
  return token.block && cites.length ? [h("div", {}, element, cites)] : [element, ...cites];
}

function leaf(token, parent, options) {
  switch (token.type) {
    case "fence":
    case "code_block":
    case "code_inline":
    case "maths":
      return verbatim(token, parent, options);
    case "image": {
      const label = token.content ? t("Image: {description}", { description: token.content }) : t("Image");
      const image = parent.closest("a") ? label : link(token.attrGet("src"), options.base, label);
      return [h("span", { class: "image", "data-picture": token.attrGet("src").match(/^picture:(\d+)$/)?.[1] }, image)];
    }
    case "hr":
      return [h("hr")];
    case "softbreak":
      return ["\n"];
    case "hardbreak":
      return [h("br")];
    default:
      return prose(token.content, parent, options);
  }
}

function build(tokens, root, options) {
  const stack = [root];
  tokens.forEach((token) => {
    const parent = stack.at(-1);
    if (token.nesting > 0) {
      // markdown-it's own limit on nesting leaves out emphasis.
      const element = stack.length < 40 ? opened(token, options) : null;
      stack.push(element ? parent.appendChild(element) : parent);
    } else if (token.nesting < 0) stack.pop();
    else if (token.type === "inline") build(token.children, parent, options);
    else for (const node of leaf(token, parent, options)) parent.append(node);
  });
  return root;
}

/** Tokens, grouped into top-level blocks, each with the lines `[from, to)` that it came from. */
export function parseBlocks(text, env = {}) {
  const blocks = [];
  for (const token of parser.parse(text, env)) {
    if (token.level === 0 && token.nesting >= 0) blocks.push({ lines: token.map, tokens: [] });
    blocks.at(-1).tokens.push(token);
  }
  return blocks;
}

/** `options`: `citations` to link markers to, and the `base` of relative addresses. */
export function renderBlock(block, options) {
  const element = build(block.tokens, h("div"), options).firstChild;
  if (!element.dir) element.dir = directionOf(wordsOf(block.tokens));
  return element;
}

/** Without code, maths and markers, which run left to right in any language. */
function wordsOf(tokens) {
  return tokens.flatMap((token) => token.children ?? [])
    .map(({ type, content }) => (type === "text" ? content.replace(/【.*?】/g, "") : "")).join(" ");
}

/** Markdown with no blocks, for a short text such as a quiz's choice. */
export function renderPhrase(text) {
  const tokens = parser.parseInline(text, {});
  return build(tokens, h("span", { class: "prose", dir: directionOf(wordsOf(tokens)) }), {});
}

/** Text that grows. An update parses only its end, and rebuilds only the blocks that changed. */
export class MarkdownView {
  element = h("div", { class: "prose" });
  #text = "";
  #numbers = "";
  #references;
  #blocks = [];

  update(text, citations) {
    const numbers = [...citations.keys()].join();
    if (text === this.#text && numbers === this.#numbers) return;
    const grown = text.startsWith(this.#text) && numbers === this.#numbers && !this.#references;
    [this.#text, this.#numbers] = [text, numbers];
    // A marker behind a closing fence would keep it from closing.
    const lines = text.replace(/^([ >]*)(```+|~~~+) ?(?=【)/gm, "$1$2\n$1").split(/\r\n?|\n/);
    // New text can join the last block to the one before it, but reaches back no further than the
    // blank line above that, unless it defines a link reference.
    const isSettled = ({ line }, i) => i < this.#blocks.length - 1 && !lines[line - 1]?.trim();
    const first = grown ? Math.max(0, this.#blocks.findLastIndex(isSettled)) : 0;
    this.#draw(lines, first, citations);
    if (first && this.#references) this.#draw(lines, 0, citations);
  }

  /** Draws the blocks from number `first` on. */
  #draw(lines, first, citations) {
    const offset = first && this.#blocks[first].line;
    const tail = lines.slice(offset);
    const env = {};
    const blocks = parseBlocks(tail.join("\n"), env);
    this.#references = env.references;
    const context = this.#numbers + JSON.stringify(env.references);
    for (const { element } of this.#blocks.splice(first + blocks.length)) element.remove();
    blocks.forEach((block, i) => {
      const source = tail.slice(...block.lines).join("\n");
      const old = this.#blocks[first + i];
      let element = old?.element;
      if (old?.source !== source || old.context !== context) {
        const fresh = renderBlock(block, { citations });
        element = old ? morph(element, fresh) : this.element.appendChild(fresh);
      }
      this.#blocks[first + i] = { line: offset + block.lines[0], source, context, element };
    });
  }
}
