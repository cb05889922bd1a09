/** Stacked bars over time, each chart with a table of the same numbers for those who cannot see it. */

import { h } from "./dom.js";

const MAX_BARS = 92;

export const number = (value) => value.toLocaleString("en");
export const short = (value) => value.toLocaleString("en", { notation: "compact", maximumFractionDigits: 1 });
export const date = (day, year) =>
  new Date(day).toLocaleDateString("en", { month: "short", day: "numeric", year: year ? "numeric" : undefined, timeZone: "UTC" });

/** The page's policy forbids style attributes, but not this. */
export function sized(element, side, share) {
  element.style[side] = `${100 * share}%`;
  return element;
}

/** Whole days, weeks or four-week spans, counted back from today. */
function spans(days) {
  const length = [1, 7, 28].find((each) => days.length / each <= MAX_BARS) ?? 91;
  const groups = [];
  for (let end = days.length; end > 0; end -= length) groups.unshift(days.slice(Math.max(0, end - length), end));
  return groups;
}

/** A round number at or above `most`, whose half is whole too. */
function axisTop(most) {
  const unit = 10 ** Math.floor(Math.log10(Math.max(most, 2)));
  return [10, 12, 16, 20, 30, 40, 60, 80, 100].map((step) => (step * unit) / 10).find((top) => top >= most && top % 2 === 0);
}

/** `series` is `[label, class, valueOfDay]`, from the bottom up. */
export function chart(title, days, series) {
  const withYear = days.length > 366;
  const bars = spans(days).map((group) => ({
    from: date(group[0].day, withYear),
    label: [...new Set([group[0], group.at(-1)])].map(({ day }) => date(day, withYear)).join(" to "),
    values: series.map(([, , value]) => group.reduce((sum, day) => sum + value(day), 0)),
  }));
  const top = axisTop(Math.max(...bars.map(({ values }) => values.reduce((a, b) => a + b))));
  const describe = ({ label, values }) => `${label}: ${series.map(([name], i) => `${name} ${number(values[i])}`).join(", ")}`;
  const readout = h("p", { class: "readout" });

  const plot = h("div", { class: "plot", onpointerleave: (event) => event.pointerType === "mouse" && readout.replaceChildren() },
    bars.map((bar) => h("div", { onpointerenter: () => readout.replaceChildren(describe(bar)) },
      bar.values.map((value, i) => value > 0 && sized(h("i", { class: series[i][1] }), "height", value / top)))));
  const rows = () => bars.toReversed().map(({ label, values }) =>
    h("tr", {}, h("th", { scope: "row" }, label), values.map((value) => h("td", {}, number(value)))));

  return [
    h("div", { class: "chart", "aria-hidden": "true" },
      h("div", { class: "legend" }, series.map(([name, kind]) => h("span", {}, h("i", { class: kind }), name))),
      h("div", { class: "scale" }, [top, top / 2, 0].map((value) => h("span", {}, short(value)))),
      plot,
      h("div", { class: "dates" }, [bars[0].from, bars[bars.length >> 1].from, "Today"].map((text) => h("span", {}, text))),
      readout),
    h("details", { class: "numbers" },
      h("summary", {}, "Show as a table"),
      h("div", { tabindex: 0, role: "group", "aria-label": title },
        h("table", {},
          h("thead", {}, h("tr", {}, ["Date (UTC)", ...series.map(([name]) => name)].map((name) => h("th", { scope: "col" }, name)))),
          h("tbody", {}, rows())))),
  ];
}
