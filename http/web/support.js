// @ts-check
/** Marks the sentences of a cited passage that support what the answer said. */

const MOST_MARKED = 4; // for one statement
const LEAST_GAIN = 1.5; // in words that no other marked sentence has
const LEAST_SHARE = 0.35; // of what the best sentence gained
const STEM = 5; // letters that are compared, so that "loses" is also "losing"
const UNITS = "p, li, tr, dt, dd, pre";
const NOT_PROSE = ".katex, .code-bar, button";

/** @typedef {{nodes: Text[], start: number, end: number, words: Set<string>}} Sentence */

/** @param {string} text */
function wordsOf(text) {
  const segments = [...new Intl.Segmenter(undefined, { granularity: "word" }).segment(text.toLowerCase())];
  return new Set(segments.flatMap(({ segment, isWordLike }) => (isWordLike ? [segment.replace(/(\d)(?:st|nd|rd|th)$|s$/, "$1").slice(0, STEM)] : [])));
}

/**
 * What stands before a citation's button, back to the citation or the line before it.
 * @param {Element} button
 */
function statementOf(button) {
  const block = button.closest(UNITS);
  if (!block || block.nextElementSibling?.matches("blockquote")) return ""; // it only names a quotation
  const range = document.createRange();
  range.setStart(block, 0);
  range.setEndBefore(button);
  let statement = range.toString();
  for (const other of block.querySelectorAll(".cite, br")) {
    if (other === button) break;
    range.setStartAfter(other);
    if (/\p{L}/u.test(range.toString())) statement = range.toString();
  }
  return statement || (block.previousElementSibling?.textContent ?? "");
}

/**
 * A table's row counts as one sentence.
 * @param {Element} passage
 * @returns {Sentence[]}
 */
function sentencesOf(passage) {
  /** @type {Map<Element, Text[]>} */
  const units = new Map();
  const walker = document.createTreeWalker(passage, NodeFilter.SHOW_TEXT);
  while (walker.nextNode()) {
    const node = /** @type {Text} */ (walker.currentNode);
    const unit = node.parentElement?.closest(UNITS);
    if (unit && !node.parentElement?.closest(NOT_PROSE)) units.set(unit, [...(units.get(unit) ?? []), node]);
  }
  return [...units].flatMap(([unit, nodes]) => {
    const texts = nodes.map((node) => node.data);
    if (unit.matches("tr")) return [{ nodes, start: 0, end: Infinity, words: wordsOf(texts.join(" ")) }];
    const text = unit.matches("pre") ? texts.join("") : texts.join("").replaceAll("\n", " ");
    const segments = new Intl.Segmenter(undefined, { granularity: "sentence" }).segment(text);
    return [...segments].map(({ segment, index }) => ({ nodes, start: index, end: index + segment.trimEnd().length, words: wordsOf(segment) }));
  });
}

/**
 * Each in turn is the one that adds most of the statement's words. Rare and long words weigh more.
 * @param {string} statement
 * @param {Sentence[]} sentences
 */
function supporting(statement, sentences) {
  const left = wordsOf(statement);
  /** @param {string} word */
  const weight = (word) => (/^[a-z]{1,3}$/.test(word) ? 0.3 : 1) / Math.sqrt(sentences.filter(({ words }) => words.has(word)).length || 1);
  const weights = new Map([...left].map((word) => [word, weight(word)]));
  /** @param {Sentence} sentence */
  const gain = ({ words }) => [...left].reduce((sum, word) => sum + (words.has(word) ? (weights.get(word) ?? 0) : 0), 0);
  const chosen = [];
  for (let least = Math.min(LEAST_GAIN, left.size / 3) || Infinity; sentences.length && chosen.length < MOST_MARKED; ) {
    const best = sentences.reduce((one, other) => (gain(other) > gain(one) ? other : one));
    if (gain(best) < least) break;
    least = Math.max(least, LEAST_GAIN, LEAST_SHARE * gain(best));
    for (const word of best.words) left.delete(word);
    chosen.push(best);
  }
  return chosen;
}

/**
 * Returns the first mark, if it made any.
 * @param {Element} passage as it is rendered
 * @param {HTMLElement} button in the answer's text, or a source's card, which stands for all of its citations
 */
export function markSupport(passage, button) {
  if (!Intl.Segmenter) return null;
  const buttons = button.matches(".cite") ? [button] : (button.closest(".sources")?.parentElement?.querySelectorAll(`.cite[data-cite="${button.dataset.cite}"]`) ?? []);
  const sentences = sentencesOf(passage);
  const chosen = new Set([...buttons].flatMap((each) => supporting(statementOf(each), sentences)));
  const pieces = sentences.filter((each) => chosen.has(each)).flatMap(({ nodes, start, end }) => {
    let at = 0;
    return nodes.map((node) => {
      at += node.length;
      return { node, from: Math.max(start - at + node.length, 0), to: Math.min(end - at + node.length, node.length) };
    });
  });
  // From the end, since marking cuts a node short.
  for (const { node, from, to } of pieces.reverse()) {
    if (from >= to || !node.data.slice(from, to).trim()) continue;
    const range = document.createRange();
    range.setStart(node, from);
    range.setEnd(node, to);
    range.surroundContents(document.createElement("mark"));
  }
  return passage.querySelector("mark");
}
