/**
 * Puts the tutor on a course site, from one script tag; see docs/embedding.md.
 *
 * The chat runs in a frame on Tutorium's origin, made at the first click. It asks this script for
 * the current page, a sign-in token and storage (see host.js), so it needs no cookies of its own.
 */
(() => {
  const script = document.currentScript;
  const settings = script.dataset;
  const label = settings.label || "Ask the tutor";
  const address = new URL(".", script.src);
  if (settings.chatbot) address.searchParams.set("chatbot", settings.chatbot);
  const storageKey = `tutorium:${address}`;
  address.searchParams.set("embed", location.origin);

  const STYLE = `
    :host { all: initial; }
    @media print { :host { display: none; } }
    [hidden] { display: none !important; }
    .launcher, .panel { position: fixed; right: 20px; bottom: 20px; z-index: 2147483000;
      font: 15px/1.5 system-ui, sans-serif; box-shadow: 0 6px 32px rgb(0 0 0 / 25%); }
    button { padding: 11px 20px; border: 0; border-radius: 24px; background: #0f6f67; color: #fff;
      font: inherit; cursor: pointer; }
    button:focus-visible { outline: 2px solid #0f6f67; outline-offset: 2px; }
    .launcher { font-weight: 600; }
    .panel { width: 420px; height: min(700px, 100dvh - 100px); bottom: 76px; overflow: hidden;
      border-radius: 16px; color-scheme: light dark; background: Canvas; color: CanvasText; }
    iframe { display: block; width: 100%; height: 100%; border: 0; }
    .notice { padding: 24px; }
    @media (max-width: 520px), (max-height: 480px) {
      .panel { inset: 0; width: auto; height: auto; border-radius: 0; }
    }`;

  const make = (tag, properties) => Object.assign(document.createElement(tag), properties);
  const container = make("div");
  const shadow = container.attachShadow({ mode: "open" });
  // Unlike a <style>, a constructed sheet needs nothing from the site's Content-Security-Policy.
  const sheet = new CSSStyleSheet();
  sheet.replaceSync(STYLE);
  shadow.adoptedStyleSheets = [sheet];

  const launcher = make("button", { className: "launcher", textContent: label, ariaExpanded: "false" });
  const panel = make("div", { className: "panel", hidden: true, role: "dialog", ariaLabel: label });
  const notice = make("div", { className: "notice", hidden: true, role: "alert" });
  notice.append(
    make("p", {
      textContent: "The tutor could not be opened here. Reload the page to try again. If that does "
        + `not help, ask your teacher to check that the tutor is running and allows ${location.origin}.`,
    }),
    make("button", { textContent: "Close", onclick: () => toggle(false) }),
  );
  panel.append(notice);
  shadow.append(launcher, panel);
  launcher.onclick = () => toggle(panel.hidden);

  let frame = null;
  let greeted = false;

  function toggle(open) {
    panel.hidden = !open;
    launcher.ariaExpanded = String(open);
    if (open && !frame) {
      frame = make("iframe", { src: address, title: label, allow: "clipboard-write" });
      // A browser does not say that it refused a frame; the page in it just never speaks.
      frame.onload = () => setTimeout(() => showFrame(greeted), 2000);
      panel.append(frame);
    }
    (open ? frame : launcher).focus();
  }

  function showFrame(working) {
    frame.hidden = !working;
    notice.hidden = working;
  }

  const answers = {
    hello() {
      greeted = true;
      showFrame(true);
      return JSON.parse(localStorage.getItem(storageKey));
    },
    save: (values) => localStorage.setItem(storageKey, JSON.stringify(values)),
    token: () => (settings.tokenCallback ? window[settings.tokenCallback]() : settings.token),
    // Without its query and fragment, which may hold what is none of the tutor's business.
    page: () => settings.page ?? location.origin + location.pathname,
    close: () => toggle(false),
  };

  addEventListener("message", async ({ source, origin, data, ports }) => {
    if (!frame || source !== frame.contentWindow || origin !== address.origin) return;
    if (!Object.hasOwn(answers, data?.tutorium)) return;
    let answer = null;
    try {
      answer = await answers[data.tutorium](data.detail);
    } catch (error) {
      console.warn(`Tutorium: "${data.tutorium}" failed on this site.`, error);
    }
    ports[0].postMessage(answer ?? null);
  });

  if (document.body) document.body.append(container);
  else addEventListener("DOMContentLoaded", () => document.body.append(container));
})();
