// @ts-check
/**
 * Markdown takes the signs in 2**3 + 2**2, a*b*c and __init__ for emphasis, and drops them. This
 * keeps them. In doubt a sign stays: a stray asterisk loses nothing, and a lost one changes a sum.
 */

// Not every letter: Chinese and Japanese put no space before emphasis.
const ENDS_OPERAND = /[\p{Script=Latin}\p{Script=Greek}\p{Script=Cyrillic}\d²³)\]]$/u;
const BEGINS_OPERAND = /^[\p{Script=Latin}\p{Script=Greek}\p{Script=Cyrillic}\d([]/u;
const BEFORE_NUMBER = /\*{1,2}(?=-?\.?\d)/y;

/**
 * @typedef {{type: string, nesting: number, markup: string, content: string, children: Token[] | null}} Token
 * @typedef {{src: string, pos: number, pending: string}} InlineState
 */

/**
 * Signs that can neither open nor close emphasis, even within it: before a number, in COUNT(*), and in quotes.
 * @param {InlineState} state @param {boolean} silent
 */
function operator(state, silent) {
  const { src, pos } = state;
  if (silent || src[pos] !== "*") return false;
  BEFORE_NUMBER.lastIndex = pos;
  const enclosed = ["(*)", "'*'", '"*"'].includes(src.slice(pos - 1, pos + 2));
  const signs = enclosed ? "*" : ENDS_OPERAND.test(src[pos - 1] ?? "") && BEFORE_NUMBER.exec(src)?.[0];
  if (!signs) return false;
  state.pending += signs;
  state.pos += signs.length;
  return true;
}

/** @param {string} markup @param {string} before @param {string} inside @param {string} after */
function isMeantAsWritten(markup, before, inside, after) {
  if (markup === "__") return /^\w+$/.test(inside);
  if (markup === "*") return ENDS_OPERAND.test(before) || BEGINS_OPERAND.test(after) || (before.endsWith(".") && inside.endsWith("."));
  // Language teachers stress a part of a word, as in ge**spiel**t.
  const partOfWord = /^\p{L}+$/u.test(inside) && /\p{L}{2}$/u.test(before);
  return markup === "**" && ENDS_OPERAND.test(before) && BEGINS_OPERAND.test(after) && !partOfWord;
}

/** @param {Token[]} all  of one paragraph */
function keepSigns(all) {
  const tokens = all.filter(({ type, content }) => type !== "text" || content);
  /** A formula stands as an operand. @param {number} i */
  const textAt = (i) => (tokens[i]?.type === "text" ? tokens[i].content : tokens[i]?.type === "maths" ? "(x)" : "");
  /** @type {number[]} */
  const open = [];
  for (const [end, token] of tokens.entries()) {
    if (!/^(?:em|strong)_/.test(token.type)) continue;
    if (token.nesting > 0) {
      open.push(end);
      continue;
    }
    const start = open.pop() ?? 0;
    const inside = end === start + 2 ? textAt(start + 1) : "";
    if (!isMeantAsWritten(token.markup, textAt(start - 1).slice(-2), inside, textAt(end + 1))) continue;
    for (const sign of [tokens[start], token]) Object.assign(sign, { type: "text", nesting: 0, content: sign.markup });
  }
}

/**
 * A markdown-it plugin.
 * @param {object} markdown
 * @param {{ruler: {before: (anchor: string, name: string, rule: typeof operator) => void}}} markdown.inline
 * @param {{ruler: {after: (anchor: string, name: string, rule: (state: {tokens: Token[]}) => void) => void}}} markdown.core
 */
export function signsAsWritten({ inline, core }) {
  inline.ruler.before("emphasis", "operator", operator);
  core.ruler.after("inline", "keep_signs", ({ tokens }) => {
    for (const { children } of tokens) keepSigns(children ?? []);
  });
}
