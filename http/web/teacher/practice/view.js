// @ts-check
/** The Practice tab: the questions that learners practise, and how the class does. */

import { html, useState } from "../../vendor/preact.js";
import { about } from "../api.js";
import { Button, Card, Pills } from "../ui/controls.js";
import { number } from "../ui/format.js";
import { Loaded, useLoad } from "../ui/loading.js";
import { draftByModel, Outcome, pickQuiz, uploadBank } from "./adding.js";
import { editQuestion } from "./editing.js";
import { QuestionList } from "./list.js";
import { loadQuestions } from "./questions.js";
import { Results } from "./results.js";
import { Stopped } from "./stopped.js";

/** @import { Added } from "./adding.js" */
/** @import { CoursePage, Desk, Question } from "./questions.js" */

/** @type {Record<string, {label: string, empty: string, has: (question: Question) => boolean}>} */
const LISTS = {
  draft: { label: "To approve", empty: "No draft is waiting.", has: ({ state }) => state === "draft" },
  approved: { label: "Approved", empty: "Learners see a Practice button once you have approved a question.", has: ({ state }) => state === "approved" },
  flagged: { label: "Flagged", empty: "No learner has flagged a question.", has: ({ flags }) => flags.length > 0 },
};

/** @param {{desk: Desk, questions: Question[]}} props */
function Collection({ desk, questions }) {
  const [shown, setShown] = useState(["flagged", "draft"].find((name) => questions.some(LISTS[name].has)) ?? "approved");
  const [added, setAdded] = useState(/** @type {Added | undefined} */ (undefined));
  /** @param {(desk: Desk) => Promise<Added | undefined>} dialog */
  const adding = (dialog) => async () => {
    const outcome = await dialog(desk);
    if (!outcome) return;
    await desk.reload();
    setAdded(outcome);
    setShown("draft");
  };
  const counts = Object.entries(LISTS).map(([name, { label, has }]) => [name, `${label} ${number(questions.filter(has).length)}`]);
  return html`
    <div class="stack practice">
      <div class="buttons">
        <${Button} onClick=${() => editQuestion(desk)}>Type a question<//>
        <${Button} onClick=${adding(uploadBank)}>Upload a bank<//>
        ${desk.chatbot.course_id && html`<${Button} onClick=${adding(pickQuiz)}>Take a quiz from an export<//>`}
        ${desk.chatbot.has_model && desk.pages.length > 0 && html`<${Button} onClick=${adding(draftByModel)}>Draft with the model<//>`}
      </div>
      <${Stopped} chatbot=${desk.chatbot} basis=${questions} onMoved=${desk.reload} />
      ${added && html`<${Outcome} added=${added} onClose=${() => setAdded(undefined)} />`}
      <${Card} title="Practice questions" actions=${html`<${Pills} label="Show" options=${[...counts, ["results", "Results"]]} value=${shown} onChange=${setShown} />`}>
        ${shown === "results"
          ? html`<${Results} chatbot=${desk.chatbot} />`
          : html`<${QuestionList} key=${shown} desk=${desk} questions=${questions.filter(LISTS[shown].has)} empty=${LISTS[shown].empty} />`}
      <//>
    </div>`;
}

/** @param {import("../views.js").ViewProps} props */
export function Practice({ chatbot }) {
  const loaded = useLoad(() => Promise.all([loadQuestions(chatbot), about(chatbot, "practice/pages")]), []);
  return html`<${Loaded} from=${loaded}>${(/** @type {[Question[], CoursePage[]]} */ [questions, pages]) =>
    html`<${Collection} desk=${{ chatbot, pages, reload: loaded.reload }} questions=${questions} />`}<//>`;
}
