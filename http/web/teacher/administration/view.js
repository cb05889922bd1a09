// @ts-check
/** The administrator's page, and its tabs. */

import { html, useEffect } from "../../vendor/preact.js";
import { call } from "../api.js";
import { Link, usePlace } from "../place.js";
import { AuditRecord } from "../record/view.js";
import { Failure, useLoad } from "../ui/loading.js";
import { Costs } from "./costs.js";
import { Courses } from "./courses.js";
import { Platforms } from "./lms.js";
import { Mail } from "./mail.js";
import { Models } from "./models.js";
import { SignIn } from "./sign-in.js";

/** @typedef {{chatbots: import("../api.js").Chatbot[], refresh: () => Promise<void>}} Props */

/** @param {Props} props */
function Teaching({ chatbots, refresh }) {
  const models = useLoad(() => call("models"), []);
  const mail = useLoad(() => call("mail"), []);
  const reload = async () => void (await Promise.all([models.reload(), refresh()]));
  return html`
    ${chatbots.every(({ source }) => source === "example") && html`
      <p class="welcome">Welcome. Connect a language model, make a course, and drop its material on the page. Then share its link with the class.</p>`}
    <${Failure} error=${mail.data?.failure ? new Error("Mail to staff is not being sent. The Mail tab says why.") : null} />
    <${Models} models=${models} reload=${reload} />
    <${Courses} chatbots=${chatbots} reload=${reload} />
    <${Platforms} chatbots=${chatbots} />`;
}

/** @type {{id: string, label: string, View: (props: any) => unknown}[]} */
const PARTS = [
  { id: "courses", label: "Courses", View: Teaching },
  { id: "sign-in", label: "Sign-in", View: SignIn },
  { id: "mail", label: "Mail", View: Mail },
  { id: "cost", label: "Cost", View: Costs },
  { id: "record", label: "Record", View: AuditRecord },
];

/** @param {Props} props */
export function Administration(props) {
  const place = usePlace();
  const part = PARTS.find(({ id }) => id === place.part) ?? PARTS[0];
  useEffect(() => {
    document.title = `${part.label} · Administration · Tutorium`;
  }, [part]);
  return html`
    <div class="heading"><h1>Administration</h1></div>
    <nav class="tabs" aria-label="The server">
      ${PARTS.map(({ id, label }) => html`
        <${Link} to=${{ view: "administration", part: id }} aria-current=${id === part.id ? "page" : null}>${label}<//>`)}
    </nav>
    <div class="stack administration"><${part.View} ...${props} /></div>`;
}
