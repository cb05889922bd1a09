// @ts-check
/** Lets Back close what covers the chat, such as a source on a phone, instead of leaving the tutor. */

/** @type {(() => void) | null} */
let closeCover = null;
let address = location.href;
let leaving = false; // the cover's entry is being taken off the history

/** @param {boolean} cover */
const stateWith = (cover) => ({ ...history.state, cover });

// After a reload, nothing covers the chat.
if (history.state?.cover) history.replaceState(stateWith(false), "");

/** @param {() => void} close */
export function covered(close) {
  if (!closeCover && !leaving) history.pushState(stateWith(true), "");
  closeCover = close;
}

/** @param {() => void} close  as given to `covered` */
export function uncovered(close) {
  if (closeCover !== close) return;
  closeCover = null;
  if (leaving) return;
  leaving = true;
  history.back();
}

/**
 * Has Back dismiss the dialog that `modal` has just opened.
 * @template T @param {Promise<T>} outcome  as `modal` gave it
 */
export function dismissedByBack(outcome) {
  const dialog = /** @type {HTMLDialogElement} */ (document.body.lastElementChild);
  const close = () => dialog.close();
  covered(close);
  return outcome.finally(() => uncovered(close));
}

/**
 * Changes the address, so that it stays when a cover closes.
 * @param {URL} url
 */
export function setAddress(url) {
  address = url.href;
  history.replaceState(history.state, "", address);
}

addEventListener("popstate", () => {
  const [close, ours] = [closeCover, leaving];
  if (!close && !ours) return;
  leaving = false;
  history.replaceState(stateWith(false), "", address);
  if (ours && close) return history.pushState(stateWith(true), ""); // covered again meanwhile
  closeCover = null;
  close?.();
});
