// @ts-check
/** A tutor's tabs. A view is made anew for each tutor, so nothing of one can stand under another's name. */

import { Activity } from "./activity/view.js";
import { Calendar } from "./calendar/view.js";
import { Material } from "./material/view.js";
import { Practice } from "./practice/view.js";
import { Questions } from "./questions/view.js";
import { AuditRecord } from "./record/view.js";
import { Settings } from "./settings/view.js";
import { Share } from "./share/view.js";
import { NextTerm } from "./term.js";

/**
 * @typedef {object} ViewProps
 * @property {import("./api.js").Chatbot} chatbot
 * @property {boolean} administrator
 * @property {() => Promise<void>} refresh loads the tutors again, after a change that the header shows
 * @property {() => Promise<void>} recount loads the count on the view's own tab again
 */

/** @type {{id: string, label: string, assistants?: boolean, View: (props: ViewProps) => unknown}[]} */
export const VIEWS = [
  { id: "activity", label: "Activity", assistants: true, View: Activity },
  { id: "questions", label: "Questions", assistants: true, View: Questions },
  { id: "material", label: "Material", View: Material },
  { id: "calendar", label: "Calendar", View: Calendar },
  { id: "practice", label: "Practice", View: Practice },
  { id: "settings", label: "Settings", View: Settings },
  { id: "share", label: "Share", View: Share },
  { id: "term", label: "Next term", View: NextTerm },
  { id: "record", label: "Record", View: AuditRecord },
];
