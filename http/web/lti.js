/**
 * Ties an LTI launch to the browser that began it, without cookies. The login leaves its nonce in
 * this tab's storage or, in a frame that has none, with the LMS (LTI Platform Storage); the launch
 * goes on only if it finds the nonce there. With neither, the login offers a new window.
 */

const { step, nonce, storage, lms, next, overview } = document.querySelector("main").dataset;
const key = `tutorium:lti:${nonce}`;
const PATIENCE_MS = 3000;

function show(id) {
  document.querySelector("[role=status]").hidden = true;
  document.getElementById(id).hidden = false;
}

function inTab(action) {
  try {
    return action(sessionStorage);
  } catch {
    return false;
  }
}

/** The LMS's reply, or null. */
function askLms(subject, fields) {
  const host = parent === window ? opener : parent;
  if (!storage || !host) return null;
  const message_id = `${subject}:${nonce}`;
  return new Promise((resolve) => {
    addEventListener("message", ({ origin, data }) => {
      const answers = data?.subject === `${subject}.response` && data.message_id === message_id;
      if (origin === lms && answers) resolve(data.error ? null : data);
    });
    setTimeout(resolve, PATIENCE_MS, null);
    const frame = storage === "_parent" ? host : host.frames[storage];
    frame.postMessage({ subject, message_id, key, ...fields }, lms);
  }).catch(() => null);
}

if (step === "login") {
  const kept = inTab((tab) => (tab.setItem(key, nonce), true));
  // Some browsers drop a frame's storage when it navigates, so the LMS gets a copy anyway.
  const lent = (!kept || parent !== window) && (await askLms("lti.put_data", { value: nonce }));
  if (kept || lent) location.replace(next);
  else show("window");
} else if (step === "registered") {
  (opener ?? parent).postMessage({ subject: "org.imsglobal.lti.close" }, "*");
} else if (step === "unbound") {
  location.replace(next);
} else if (step === "start") {
  const [form] = document.forms;
  const follow = () => {
    const chosen = form.querySelector(":checked");
    form.days.value = chosen?.dataset.days ?? "";
    form.days.disabled = document.getElementById("shift").hidden = !chosen?.value;
  };
  follow();
  form.querySelector("fieldset").onchange = follow;
  form.onsubmit = () => void Object.assign(form.querySelector("button"), { disabled: true, textContent: "Starting…" });
} else if (step === "choose") {
  const choices = document.querySelectorAll("button");
  if (choices.length === 1) choices[0].click();
} else if (step === "launch") {
  const ours = inTab((tab) => tab.getItem(key) === nonce)
    || (await askLms("lti.get_data"))?.value === nonce;
  inTab((tab) => tab.removeItem(key));
  if (!ours) show("stranger");
  else if (!overview) location.replace(next);
  else {
    document.getElementById("chat").href = next;
    document.getElementById("overview").href = overview;
    show("teacher");
  }
}
