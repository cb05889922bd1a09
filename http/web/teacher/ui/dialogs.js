// @ts-check
/** Modal dialogs. */

import { html, render } from "../../vendor/preact.js";
import { session } from "../api.js";
import { Button, Glyph } from "./controls.js";
import { Form } from "./forms.js";
import { useAction } from "./loading.js";

/** @import { ComponentChildren } from "../../vendor/preact.js" */

/**
 * Resolves to what `close` was given, or to undefined if the dialog was dismissed. Escape, Back and
 * the cross ask before they discard what was typed.
 * @template T
 * @param {string} title
 * @param {(close: (value?: T) => void) => ComponentChildren} content
 * @returns {Promise<T | undefined>}
 */
export function showDialog(title, content, { wide = false } = {}) {
  const dialog = Object.assign(document.createElement("dialog"), { className: `modal ${wide ? "wide" : ""}`, ariaLabel: title });
  /** @type {T | undefined} */
  let outcome;
  /** @param {T} [value] */
  const close = (value) => {
    outcome = value;
    dialog.close();
  };
  const abandon = () => close();
  /** @type {Set<HTMLInputElement | HTMLTextAreaElement>} */
  const typedIn = new Set();
  dialog.oninput = ({ target }) => {
    if (target instanceof HTMLTextAreaElement || (target instanceof HTMLInputElement && target.matches(".field:not([type=search])"))) typedIn.add(target);
  };
  async function dismiss() {
    // A later dialog is asking, until the moment that it closes; its `close` event comes after that.
    if (dialog.matches(":has(~ dialog[open])")) return;
    if (![...typedIn].some((field) => field.isConnected && field.value.trim())) return close();
    if (await confirmInDialog("Discard what you typed?", "Discard", "It has not been sent or saved.")) close();
  }
  // Not by the `cancel` event alone, which a browser lets a page refuse only once.
  dialog.onkeydown = (event) => {
    if (event.key !== "Escape" || event.defaultPrevented || event.isComposing) return;
    event.preventDefault();
    dismiss();
  };
  dialog.oncancel = (event) => {
    if (event.target !== dialog) return;
    event.preventDefault();
    dismiss();
  };
  render(html`
    <div class="top">
      <h2 dir="auto">${title}</h2>
      <button class="icon" type="button" aria-label="Close" onClick=${dismiss}><${Glyph} name="close" /></button>
    </div>
    ${content(close)}`, dialog);
  document.body.appendChild(dialog).showModal();
  /** @type {HTMLElement | null} */ (dialog.querySelector("form .field"))?.focus();
  addEventListener("popstate", dismiss);
  session.addEventListener("unauthorized", abandon);
  return new Promise((resolve) => {
    dialog.onclose = () => {
      removeEventListener("popstate", dismiss);
      session.removeEventListener("unauthorized", abandon);
      render(null, dialog);
      dialog.remove();
      resolve(outcome);
    };
  });
}

/**
 * A form that stays open, with its mistakes, until `submit` succeeds. Resolves to what that gave.
 * @template T
 * @param {{title: string, action: string, danger?: boolean, wide?: boolean, body: ComponentChildren,
 *   submit: (values: Record<string, string>) => Promise<T>}} form
 * @returns {Promise<T | undefined>}
 */
export function askInDialog({ title, action, danger = false, wide = false, body, submit }) {
  /** @param {{close: (value?: T) => void}} props */
  function Asking({ close }) {
    const { run, busy, error } = useAction(async (/** @type {Record<string, string>} */ values) => close(await submit(values)));
    const buttons = html`
      <div class="buttons">
        <${Button} onClick=${() => close()}>Cancel<//>
        <${Button} type="submit" kind=${danger ? "danger" : "primary"} busy=${busy}>${action}<//>
      </div>`;
    return html`<${Form} error=${error} onSubmit=${run} footer=${buttons}>${body}<//>`;
  }
  return showDialog(title, (close) => html`<${Asking} close=${close} />`, { wide });
}

/**
 * Resolves to true if the teacher agrees to something that cannot be undone.
 * @param {string} title
 * @param {string} action
 * @param {string} consequence
 * @returns {Promise<boolean | undefined>}
 */
export const confirmInDialog = (title, action, consequence) =>
  askInDialog({ title, action, danger: true, body: html`<p>${consequence}</p>`, submit: async () => true });
