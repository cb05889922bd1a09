// @ts-check
/**
 * Markdown cuts a table's row at every "|", and drops the cells that are too many. Models write
 * `a | b` and $P(A|B)$ in cells all the same. So in a row with too many, such pipes are hidden while
 * blocks are parsed. If there are still too many, the last cell takes the rest.
 *
 * Markdown also reads "\|" in a cell as "|". In a formula it is TeX's double bar, and stays so.
 */

import { formulaAt } from "./maths.js";

const HIDDEN = "\0"; // markdown-it has already replaced any in the text
const RULE = /^[\s>]*\|?\s*:?-+:?\s*(?:\|\s*:?-+:?\s*)*(?:\|\s*)?$/;
const CODE = /(`+)(?!`).*?(?<!`)\1(?!`)/y;
const LONGEST_LINE = 5000;

/** Where the pipes between a row's cells are.
 * @param {string} row */
function dividers(row) {
  const [first, last] = [row.search(/[^\s>]/), row.trimEnd().length - 1];
  return [...row.matchAll(/(?<!\\)\|/g)].map(({ index }) => index).filter((index) => first < index && index < last);
}

/** @param {string} tex */
function keepDoubleBars(tex) {
  /** @param {string} bar @param {number} at */
  const keep = (bar, at) => {
    const [before, after] = [tex.slice(0, at), tex.slice(at + 2)];
    // A lone one in brackets, as in P(A\|B), is escaped for the table's sake. That of KL(P\|Q) is not.
    const lone = /(?:\(|\\\{)[^()|]*$/.test(before) && /^[^()|]*(?:\)|\\\})/.test(after) && !before.includes("KL");
    return lone ? bar : `\\${HIDDEN}`;
  };
  return tex.replace(/\\\|/g, keep);
}

/** @param {string} row @param {number} wanted  dividers */
function fit(row, wanted) {
  const crowded = dividers(row).length > wanted;
  if (row.length > LONGEST_LINE || !(crowded || row.includes("\\|"))) return row;
  let fitted = "";
  for (let at = 0; at < row.length; at = fitted.length) {
    CODE.lastIndex = at;
    const [code, formula] = [CODE.exec(row)?.[0], formulaAt(row, at)];
    const whole = code ?? (formula && keepDoubleBars(row.slice(at, at + formula.length)));
    if (whole) fitted += crowded ? whole.replace(/(?<!\\)\|/g, HIDDEN) : whole;
    else fitted += row.slice(at, at + (row[at] === "\\" ? 2 : 1));
  }
  const extra = new Set(dividers(fitted).slice(wanted));
  return fitted.replace(/\|/g, (pipe, index) => (extra.has(index) ? HIDDEN : pipe));
}

/** @typedef {{src: string, tokens: {content: string}[]}} State */
/** @typedef {(anchor: string, name: string, rule: (state: State) => void) => void} Insert */

/** A markdown-it plugin.
 * @param {{core: {ruler: {before: Insert, after: Insert}}}} markdown */
export function pipesInCells({ core }) {
  core.ruler.before("block", "hide_pipes", (state) => {
    const lines = state.src.split("\n");
    let wanted = -1; // outside a table
    lines.forEach((line, i) => {
      if (wanted >= 0 && line.includes("|")) lines[i] = fit(line, wanted);
      else if (i > 0 && line.includes("|") && line.length < LONGEST_LINE && RULE.test(line.replace(/\s+/g, " "))) {
        wanted = dividers(line).length;
        lines[i - 1] = fit(lines[i - 1], wanted);
      } else wanted = -1;
    });
    state.src = lines.join("\n");
  });
  core.ruler.after("block", "show_pipes", ({ tokens }) => {
    for (const token of tokens) token.content = token.content.replaceAll(HIDDEN, "|");
  });
}
