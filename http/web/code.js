/** Code blocks: highlighted, with a button that copies them. */

import { copy, glyph, h } from "./dom.js";
import { t } from "./language.js";

const HIGHLIGHT_LIMIT = 20_000; // characters; longer blocks stay plain

let highlighter = null;

function highlight(code, language) {
  if (!highlighter) {
    import(new URL("vendor/highlight.js", import.meta.url)).then((module) => {
      highlighter = module.default;
      highlight(code, language);
    }, (error) => console.warn("Tutorium: code cannot be coloured.", error));
  } else if (highlighter.getLanguage(language)) {
    // The only markup that the page ever parses: highlight.js's own spans around escaped text.
    code.innerHTML = highlighter.highlight(code.textContent, { language, ignoreIllegals: true }).value;
  }
}

export function codeBlock(source, info) {
  // Also Pandoc's "{.python}" and R Markdown's "{r, echo=FALSE}".
  const language = info.match(/[\w+#-]{1,20}/)?.[0].toLowerCase() ?? "";
  const text = source.replace(/\n$/, "");
  const code = h("code", {}, text);
  if (language && text.length <= HIGHLIGHT_LIMIT) highlight(code, language);
  const button = h("button", {
    type: "button",
    "data-key": "copy",
    "aria-label": t("Copy code"),
    onclick: () => copy(button.closest(".code").querySelector("code").textContent, button),
  }, glyph("copy"), t("Copy"));
  return h("div", { class: "code", dir: "ltr" },
    h("div", { class: "code-bar" }, h("span", {}, language), button),
    h("pre", { tabindex: 0 }, code));
}
