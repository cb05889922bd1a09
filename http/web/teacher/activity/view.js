// @ts-check
/** The Activity tab: figures, charts, and what learners asked. */

import { safeAddress } from "../../markdown.js";
import { html, useState } from "../../vendor/preact.js";
import { about } from "../api.js";
import { Link, PeriodChoice, useDays } from "../place.js";
import { Button, Card, Meter } from "../ui/controls.js";
import { counted, dateTime, number, short } from "../ui/format.js";
import { Loaded, useLoad } from "../ui/loading.js";
import { Budget } from "./budget.js";
import { Chart } from "./charts.js";
import { exportTable } from "./export.js";
import { Lists } from "./lists.js";

/**
 * @typedef {{day: string} & Record<Count, number>} Day
 * @typedef {"questions" | "uncovered" | "failed" | "input_tokens" | "output_tokens" | "cached_tokens"} Count
 * @typedef {object} Overview
 * @property {import("../api.js").Chatbot} chatbot
 * @property {Day[]} days
 * @property {{learners: number, conversations: number, marked_up: number, marked_down: number}} totals
 * @property {{title: string, url: string, citations: number}[]} pages
 * @property {{period: "day" | "week", tokens: number, now: number, this_week: number, resets_at: string}[]} limits
 */

/** @param {Overview} props */
function LimitsReached({ chatbot, limits }) {
  return limits.filter(({ this_week }) => this_week).map(({ period, tokens, now, this_week, resets_at }) => {
    const limit = `the ${period === "day" ? "daily" : "weekly"} limit of ${number(tokens)} tokens`;
    const text = now
      ? `${counted(now, "learner has", "learners have")} reached ${limit}, and cannot ask again until ${dateTime(resets_at)}.${
        this_week > now ? ` So far this week, ${number(this_week)} have reached it.` : ""}`
      : `${counted(this_week, "learner")} reached ${limit} earlier this week.`;
    return html`<p class="notice"><span>${text}</span>${chatbot.role === "teacher" && html`<${Link} to=${{ view: "settings" }}>Change the limits<//>`}</p>`;
  });
}

/** @param {Overview} props */
function FirstSteps({ chatbot, days }) {
  return chatbot.role === "teacher" && !days.some((day) => day.questions) && html`
    <p class="notice calm"><span>
      Nobody has asked anything in this period. To begin, <${Link} to=${{ view: "material" }}>add your material<//>,
      ${" "}<${Link} to=${{ view: "settings" }}>try the tutor<//> and <${Link} to=${{ view: "share" }}>share its link<//>.
    </span></p>`;
}

/** @param {Overview} props */
function Figures({ days, totals }) {
  /** @param {Count} name */
  const sum = (name) => days.reduce((total, day) => total + day[name], 0);
  const share = sum("questions") ? Math.round((100 * sum("uncovered")) / sum("questions")) : 0;
  const figures = [
    ["Questions", number(sum("questions")), `${number(sum("failed"))} ended in an error`],
    ["Learners", number(totals.learners), `in ${counted(totals.conversations, "conversation")}`],
    ["No good passage", number(sum("uncovered")), `${share}% of questions`],
    ["Marked down", number(totals.marked_down), `${number(totals.marked_up)} marked up`],
    ["Tokens", short(sum("input_tokens") + sum("output_tokens")), `${short(sum("cached_tokens"))} from cache`],
  ];
  return html`
    <dl class="figures">
      ${figures.map(([name, value, note]) => html`<div class="card"><dt>${name}</dt><dd><b>${value}</b> <small>${note}</small></dd></div>`)}
    </dl>`;
}

/** @param {Overview} props */
function Charts({ days: all }) {
  // Ten years are asked for to get everything, and not to chart the years before the course.
  const first = all.findIndex((day) => day.questions || day.input_tokens);
  const days = all.length > 366 ? all.slice(Math.min(first < 0 ? Infinity : first, all.length - 30)) : all;
  /** @type {Record<string, Parameters<typeof Chart>[0]["series"]>} */
  const charts = {
    Questions: [["Other questions", "first", (day) => day.questions - day.uncovered], ["No good passage", "second", (day) => day.uncovered]],
    Tokens: [["Input", "first", (day) => day.input_tokens], ["Output", "third", (day) => day.output_tokens]],
  };
  return html`
    <div class="pair">
      ${Object.entries(charts).map(([title, series]) => html`
        <${Card} title=${title}><${Chart} title="${title} by date" days=${days} series=${series} /><//>`)}
    </div>`;
}

/** @param {Overview} props */
function CitedPages({ pages }) {
  if (!pages.length) return html`<p class="hint">No answer has cited a page in this period.</p>`;
  return html`
    <ol class="pages">
      ${pages.map(({ title, url, citations }) => html`
        <li>
          ${safeAddress(url) ? html`<a dir="auto" href=${safeAddress(url)} target="_blank" rel="noopener noreferrer">${title}</a>` : html`<span dir="auto">${title}</span>`}
          <span class="count">${number(citations)}<span class="unseen">${citations === 1 ? " citation" : " citations"}</span></span>
          <${Meter} share=${citations / pages[0].citations} />
        </li>`)}
    </ol>`;
}

/** @param {import("../views.js").ViewProps} props */
export function Activity({ chatbot }) {
  const days = useDays();
  const [version, setVersion] = useState(0);
  const overview = useLoad(() => about(chatbot, "overview", { query: { days } }), [days]);
  const refresh = () => {
    overview.reload();
    setVersion(version + 1);
  };
  return html`
    <div class="toolbar">
      <${PeriodChoice} />
      <div class="buttons">
        <${Button} onClick=${refresh}>Refresh<//>
        <${Button} onClick=${() => exportTable(chatbot, days)}>Export<//>
      </div>
    </div>
    <${Loaded} from=${overview}>${(/** @type {Overview} */ data) => html`
      <${FirstSteps} ...${data} />
      <${LimitsReached} ...${data} />
      <${Figures} ...${data} />
      <${Charts} ...${data} />
      <div class="pair uneven">
        <${Lists} chatbot=${chatbot} days=${days} version=${version} />
        <div class="stack side">
          <${Card} title="Budget"><${Budget} chatbot=${data.chatbot} /><//>
          <${Card} title="Most cited pages"><${CitedPages} ...${data} /><//>
        </div>
      </div>`}<//>
    <p class="hint">
      ${chatbot.transcripts ? "Learners are told that you can read their conversations. " : "Transcripts are off: learners' words are in no view or export. "}
      ${chatbot.retention_days ? `A conversation is deleted ${counted(chatbot.retention_days, "day")} after its last message. ` : "Conversations are kept until they are erased. "}
      Days run from midnight UTC.
    </p>`;
}
