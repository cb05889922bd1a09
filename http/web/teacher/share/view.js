// @ts-check
/** The Share tab: the ways by which a class comes in. */

import { html } from "../../vendor/preact.js";
import { about, address } from "../api.js";
import { Link } from "../place.js";
import { Button, Card, Copyable } from "../ui/controls.js";
import { showDialog } from "../ui/dialogs.js";
import { Loaded, useLoad } from "../ui/loading.js";

/** @typedef {{link: string, qr: string, script: string, class_code: string | null, notes: string[], only_from: string[]}} Ways */

/** @param {{chatbot: import("../api.js").Chatbot, ways: Ways}} props */
function QrCode({ chatbot, ways: { link, qr, class_code } }) {
  const image = () => html`<img class="qr" src=${qr} alt="QR code of the link" />`;
  const enlarge = () => showDialog(chatbot.name, () => html`
    <div class="projected">${image()}<p>${link}</p>${class_code && html`<p>Class code: <b>${class_code}</b></p>`}</div>`, { wide: true });
  return html`
    <${Card} title="QR code" class="scan">
      ${image()}
      <div class="buttons">
        <${Button} onClick=${enlarge}>Show large<//>
        <a class="button" href=${qr} download="${chatbot.key}.png">Download</a>
      </div>
    <//>`;
}

/** @param {{ways: Ways}} props */
const FromLms = ({ ways }) => html`
  <${Card} title="Learners come in from your LMS">
    <p>They arrive signed in from ${ways.only_from.join(" or ")}, so this tutor has no link to hand out.</p>
    <p><b>Moodle:</b> in your course, choose “Add an activity or resource”, and then Tutorium.</p>
    <p><b>Canvas:</b> open “Tutor” in the course's menu, or add it to a module as an external tool.</p>
    ${ways.notes.filter((note) => /^The (course|tutor) /.test(note)).map((note) => html`<p class="notice">${note}</p>`)}
  <//>`;

/** @param {import("../views.js").ViewProps} props */
export function Share({ chatbot, administrator }) {
  const share = useLoad(() => about(chatbot, "share", { query: { address } }), [chatbot.paused]);
  /** @type {(ways: Ways, ofScript: boolean) => unknown} */
  const notes = (ways, ofScript) => ways.notes.filter((note) => note.startsWith("The script") === ofScript).map((note) => html`<p class="notice">${note}</p>`);
  return html`<${Loaded} from=${share}>${(/** @type {Ways} */ ways) => ways.only_from.length ? html`<${FromLms} ways=${ways} />` : html`
    <div class="pair uneven">
      <div class="stack">
        <${Card} title="Link">
          <p class="hint">Paste it into your course's page, or into a message to the class.</p>
          <${Copyable} label="The link" text=${ways.link} />
          ${ways.class_code && html`
            <p class="hint">Learners also need the class code.</p>
            <${Copyable} label="The class code" text=${ways.class_code} />`}
          ${notes(ways, false)}
        <//>
        <${Card} title="On your own site">
          <p class="hint">
            This line puts an “Ask the tutor” button on a web page. The site must be among the allowed sites
            in <${Link} to=${{ view: "settings" }}>Settings<//>.
          </p>
          <${Copyable} label="The script tag" text=${ways.script} />
          ${notes(ways, true)}
        <//>
        <${Card} title="In Moodle or Canvas">
          <p class="hint">
            The link works there too. For learners to arrive signed in,${" "}
            ${administrator ? html`<${Link} to=${{ view: "administration" }}>connect the LMS<//>` : "ask the administrator to connect the LMS"},
            and add Tutorium to your course as an external tool.
          </p>
        <//>
      </div>
      <${QrCode} chatbot=${chatbot} ways=${ways} />
    </div>`}<//>`;
}
