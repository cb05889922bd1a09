// @ts-check
/** A source as its learner knows it: a PDF's own page, and figures in their places. */

import { h } from "./dom.js";
import { t } from "./language.js";

/**
 * @typedef {{id: string, text: string, pdf_pages: number[]}} Page
 * @typedef {{start: number, end: number, area: [number, number, number, number]}} Strip
 * @typedef {object} Api
 * @property {(method: string, path: string) => Promise<any>} call
 * @property {(path: string) => Promise<Blob>} blob
 */

/** @param {Page} page @param {number | string} number */
const pathOf = (page, number) => `pages/${encodeURIComponent(page.id)}/pictures/${number}`;

/** @param {Blob} blob @param {string} alt */
async function pictureOf(blob, alt) {
  const picture = new Image();
  Object.assign(picture, { src: URL.createObjectURL(blob), alt });
  await picture.decode().finally(() => URL.revokeObjectURL(picture.src));
  return picture;
}

/**
 * @param {Api} api @param {Page} page @param {{content: string, location?: string}} citation
 * @param {HTMLElement} body  which holds the page's text, and scrolls
 * @param {HTMLElement} passage
 */
export function showOriginal(api, page, { content, location }, body, passage) {
  if (!page.pdf_pages.length) return showFigures(api, page, body, passage);
  const number = Number(location?.match(/\d+/)?.[0]);
  const start = page.text.indexOf(content);
  if (page.pdf_pages.includes(number)) body.before(pdfViewer(api, page, number, [start, start + content.length]));
}

/**
 * Puts the figures under `root` in place of their marks, each as it comes into view. One that cannot
 * be had keeps its description. `first` stays where it is on the screen.
 * @param {Api} api @param {Page} page @param {HTMLElement} root @param {HTMLElement} first
 */
function showFigures(api, page, root, first) {
  /** @param {Element} mark */
  async function show(mark) {
    const blob = await api.blob(pathOf(page, mark.getAttribute("data-picture") ?? "")).catch(() => null);
    if (!blob) return;
    const picture = await pictureOf(blob, mark.textContent ?? "");
    // Not every browser keeps its place when something above grows.
    const top = first.getBoundingClientRect().top;
    mark.replaceWith(h("span", { class: "figure" }, picture));
    root.scrollTop += first.getBoundingClientRect().top - top;
  }
  const watcher = new IntersectionObserver((entries) => {
    for (const { target } of entries.filter((entry) => entry.isIntersecting)) {
      watcher.unobserve(target);
      show(target);
    }
  }, { root, rootMargin: "400px" });
  for (const mark of root.querySelectorAll("[data-picture]")) watcher.observe(mark);
}

/** @param {Strip} strip */
function highlight({ area: [left, top, right, bottom] }) {
  const mark = h("mark");
  const shares = { left, top, width: right - left, height: bottom - top };
  for (const [name, share] of Object.entries(shares)) mark.style.setProperty(name, `${100 * share}%`);
  return mark;
}

/**
 * The page of a PDF on which a passage stands, with the passage highlighted, and a way to the others.
 * @param {Api} api @param {Page} page
 * @param {number} cited  the page's number
 * @param {[number, number]} passage  where it begins and ends in the text
 */
function pdfViewer(api, page, cited, passage) {
  // The server counts characters, and JavaScript counts halves of some.
  const [start, end] = passage.map((offset) => [...page.text.slice(0, offset)].length);
  const pages = page.pdf_pages;
  let index = pages.indexOf(cited);
  const sheet = h("div", { class: "sheet" });
  const frame = h("div", { class: "sheet-frame", tabindex: 0, role: "group", "aria-label": t("The original page") }, sheet);
  const place = h("span", { role: "status" });
  /** @param {string} label @param {string} sign @param {() => void} onclick */
  const button = (label, sign, onclick) => h("button", { type: "button", "aria-label": label, title: label, onclick }, sign);
  const previous = button(t("Previous page"), "‹", () => turn(-1));
  const next = button(t("Next page"), "›", () => turn(1));
  const zoom = button(t("Enlarge"), "+", () => {
    zoom.setAttribute("aria-pressed", String(sheet.classList.toggle("large")));
  });
  zoom.setAttribute("aria-pressed", "false");

  /** @param {number} step */
  async function turn(step) {
    if (pages[index + step] === undefined) return;
    index += step;
    const number = pages[index];
    // A disabled button would lose the focus.
    previous.setAttribute("aria-disabled", String(index === 0));
    next.setAttribute("aria-disabled", String(index === pages.length - 1));
    place.textContent = t("Page {number}", { number });
    sheet.setAttribute("aria-busy", "true");
    const shown = await load(number).catch((/** @type {{status?: number}} */ error) => [
      h("p", { class: "notice" },
        error.status === 404 ? t("This page cannot be shown as a picture.") : t("The page could not be loaded."))]);
    if (number !== pages[index]) return;
    sheet.replaceChildren(...shown);
    sheet.removeAttribute("aria-busy");
    frame.scrollTop = (sheet.querySelector("mark")?.offsetTop ?? 0) - 48;
  }

  /** @param {number} number */
  async function load(number) {
    const path = pathOf(page, number);
    /** @type {[Blob, Strip[]]} */
    const [blob, strips] = await Promise.all([api.blob(path), number === cited ? api.call("GET", `${path}/strips`) : []]);
    const marks = strips.filter((strip) => strip.start < end && strip.end > start).map(highlight);
    return [await pictureOf(blob, t("Page {number}", { number })), ...marks];
  }

  turn(0);
  return h("div", { class: "original" }, h("div", { class: "pager", dir: "ltr" }, previous, place, next, zoom), frame);
}
