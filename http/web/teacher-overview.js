/** The figures, charts, budget and most cited pages. */

import { byId, h } from "./dom.js";
import { safeAddress } from "./markdown.js";
import { chart, date, number, short, sized } from "./teacher-charts.js";

const hint = (text) => h("p", { class: "hint" }, text);
const bar = (share, kind = "") =>
  h("div", { class: "meter", "aria-hidden": "true" }, sized(h("i", { class: kind }), "width", Math.min(1, share)));

function figures(days, totals) {
  const sum = (name) => days.reduce((total, day) => total + day[name], 0);
  const share = sum("questions") ? Math.round((100 * sum("uncovered")) / sum("questions")) : 0;
  return [
    ["Questions", number(sum("questions")), `${number(sum("failed"))} ended in an error`],
    ["Learners", number(totals.learners), `in ${number(totals.conversations)} conversation${totals.conversations === 1 ? "" : "s"}`],
    ["No good passage", number(sum("uncovered")), `${share}% of questions`],
    ["Marked down", number(totals.marked_down), `${number(totals.marked_up)} marked up`],
    ["Tokens", short(sum("input_tokens") + sum("output_tokens")), `${short(sum("cached_tokens"))} from cache`],
  ].map(([name, value, note]) =>
    h("div", { class: "card" }, h("dt", {}, name), h("dd", {}, h("b", {}, value), " ", h("small", {}, note))));
}

function budgetOf({ budget, has_model }) {
  if (!has_model) return [hint("This tutor only quotes the course, which costs nothing.")];
  if (!budget) return [hint("There is no overall budget. Set one under budget in tutorium.toml to cap what the whole class can spend.")];
  const { used, limit, unit, period, spent } = budget;
  const amount = unit === "money" ? (value) => value.toLocaleString("en", { minimumFractionDigits: 2, maximumFractionDigits: 2 }) : short;
  const share = limit ? used / limit : 1;
  return [
    h("p", { class: "amount" }, h("b", {}, `${Math.floor(100 * share)}%`), ` used ${period === "day" ? "today" : `this ${period}`}`),
    bar(share, share >= 0.9 ? "second" : ""),
    hint(`${amount(used)} of ${amount(limit)} ${unit === "money" ? "at your prices" : "tokens"}. Renews on ${date(budget.resets_at)}.`),
    ...(spent ? [h("p", { class: "notice" }, "It is spent, so until then the tutor only quotes the course.")] : []),
  ];
}

function citedPages(pages) {
  if (!pages.length) return hint("No answer has cited a page in this period.");
  return h("ol", { class: "pages" }, pages.map(({ title, url, citations }) => {
    const href = safeAddress(url);
    return h("li", {},
      h(href ? "a" : "span", { dir: "auto", ...(href && { href, target: "_blank", rel: "noopener noreferrer" }) }, title),
      h("span", { class: "count" }, number(citations), h("span", { class: "unseen" }, citations === 1 ? " citation" : " citations")),
      bar(citations / pages[0].citations));
  }));
}

export function showOverview({ chatbot, days: all, totals, pages }) {
  // Ten years are asked for to get everything, and not to chart the years before the course.
  const first = all.findIndex((day) => day.questions || day.input_tokens);
  const days = all.length > 366 ? all.slice(Math.min(first < 0 ? Infinity : first, all.length - 30)) : all;
  byId("figures").replaceChildren(...figures(days, totals));
  byId("use").replaceChildren(...chart("Questions by date", days, [
    ["Other questions", "first", (day) => day.questions - day.uncovered],
    ["No good passage", "second", (day) => day.uncovered],
  ]));
  byId("tokens").replaceChildren(...chart("Tokens by date", days, [
    ["Input", "first", (day) => day.input_tokens],
    ["Output", "third", (day) => day.output_tokens],
  ]));
  byId("budget").replaceChildren(...budgetOf(chatbot));
  byId("pages").replaceChildren(citedPages(pages));
}
