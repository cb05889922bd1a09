/** The teacher's page: signing in, the filters, the pause switch and exports. */

import { announce, byId, h, modal } from "./dom.js";
import { call, hasToken, rememberLink, signOut, tutorAddress } from "./teacher-api.js";
import { listOf } from "./teacher-lists.js";
import { showOverview } from "./teacher-overview.js";

const EXPORTS = [
  ["All questions and answers", "questions", "all"],
  ["Questions with no good passage", "questions", "uncovered"],
  ["Answers marked down", "questions", "marked_down"],
  ["Use and tokens by day", "days"],
  ["Cited pages", "pages"],
];
const FORMATS = [["CSV, with commas", "csv", "comma"], ["CSV, with semicolons", "csv", "semicolon"], ["JSON", "json"]];

let chatbots = [];
let newest = 0; // a slow reply must not replace a later one

const chosen = () => chatbots[byId("chatbot").selectedIndex];
const say = (id, text) => Object.assign(byId(id), { textContent: text ?? "", hidden: !text });

function showGate(reason) {
  byId("page").hidden = true;
  byId("gate").hidden = false;
  say("gate-reason", reason);
}

/** Runs an action of the teacher's, and shows what went wrong with it. */
async function attempt(action) {
  say("problem", null);
  try {
    await action();
  } catch (error) {
    if (error.status === 401) showGate(hasToken() ? error.message : null);
    else if (byId("page").hidden) showGate(error.message);
    else say("problem", error.message);
  }
}

/** Requests about the chatbot and period that are chosen now. */
function asker() {
  const [{ id }, days] = [chosen(), byId("days").value];
  return (path, query, as) => call(`/${id}/${path}`, { query: { days, ...query }, as });
}

function showChatbot() {
  const { id, name, paused, transcripts, retention_days } = chosen();
  document.title = `Teacher · ${name}`;
  say("name", name);
  byId("open").href = tutorAddress(id);
  byId("pause").setAttribute("aria-checked", paused);
  byId("paused").hidden = !paused;
  say("privacy", [
    transcripts ? "Learners are told that you can read their conversations." : "Transcripts are off: learners' words are in no view or export.",
    retention_days ? `A conversation is deleted ${retention_days} days after its last message.` : "Conversations are kept until they are erased.",
    "Days run from midnight UTC.",
  ].join(" "));
}

function showList() {
  const kind = byId("lists").querySelector(":checked").value;
  byId("list").replaceChildren(...listOf(kind, chosen(), asker()));
}

async function refresh() {
  const [mine, chatbot] = [++newest, chosen()];
  history.replaceState(null, "", `?${new URLSearchParams({ chatbot: chatbot.key, days: byId("days").value })}`);
  showChatbot();
  showList();
  byId("main").classList.add("stale");
  const overview = await asker()("overview");
  if (mine !== newest) return;
  byId("main").classList.remove("stale");
  Object.assign(chatbot, overview.chatbot);
  showChatbot();
  showOverview(overview);
}

async function togglePause() {
  const chatbot = chosen();
  Object.assign(chatbot, await call(`/${chatbot.id}/paused`, { method: "PUT", body: !chatbot.paused }));
  showChatbot();
}

async function exportFile() {
  const select = (options) => h("select", { class: "field" }, options.map(([label]) => h("option", {}, label)));
  const [what, format] = [select(EXPORTS), select(FORMATS)];
  // Where the comma is the decimal mark, spreadsheets expect semicolons.
  format.selectedIndex = (1.5).toLocaleString().includes(",") ? 1 : 0;
  const fields = [h("label", {}, "Table", what), h("label", {}, "Format", format),
    h("p", { class: "hint" }, `${byId("days").selectedOptions[0].text}. A learner's erasure does not reach a file that you keep.`)];
  if (!(await modal("Export", fields, [["Cancel"], ["Download", "yes", "primary"]]))) return;
  const [[, table, only], [, kind, separator]] = [EXPORTS[what.selectedIndex], FORMATS[format.selectedIndex]];
  const name = [chosen().key, table, only !== "all" && only].filter(Boolean).join("-");
  byId("export").textContent = "Exporting…";
  try {
    const href = URL.createObjectURL(await asker()(`export/${table}.${kind}`, { only, separator }, "blob"));
    h("a", { href, download: `${name}.${kind}` }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
    announce("The file is downloaded.");
  } finally {
    byId("export").textContent = "Export";
  }
}

async function start() {
  chatbots = await call("");
  rememberLink();
  if (!chatbots.length) return showGate("No tutor is set up on this server yet.");
  const query = new URLSearchParams(location.search);
  const named = query.get("chatbot");
  byId("chatbot").append(...chatbots.map(({ id, key, name }) => h("option", { selected: named === id || named === key }, name)));
  byId("chatbot-choice").hidden = chatbots.length === 1;
  for (const option of byId("days").options) if (option.value === query.get("days")) option.selected = true;
  byId("sign-out").hidden = !hasToken();
  byId("page").hidden = false;
  await refresh();
}

byId("chatbot").onchange = byId("days").onchange = byId("refresh").onclick = () => attempt(refresh);
byId("lists").onchange = showList;
byId("pause").onclick = () => attempt(togglePause);
byId("export").onclick = () => attempt(exportFile);
byId("sign-out").onclick = () => {
  signOut();
  location.reload();
};
attempt(start);
