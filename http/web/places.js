// @ts-check
/** The English that readers of course files write, in the learner's language. chatbots/passages.py does the same on the server. */

import { t } from "./language.js";

/** @param {string} location  such as "page 2", "slide 2" or "1:05" */
export function localPlace(location) {
  const [, kind, number] = location.match(/^(page|slide) (\d+)$/) ?? [];
  if (!kind) return location;
  return kind === "page" ? t("page {number}", { number }) : t("slide {number}", { number });
}

/** @param {string} markdown  of a page or a passage */
export const localPassage = (markdown) => markdown
  .replaceAll("(Picture: ", `(${t("Picture:")} `)
  .replace(/^(#+ )Slide (\d+)$/gm, (_, level, number) => level + t("Slide {number}", { number }));
