// @ts-check
/** Connecting, testing and removing language models. */

import { html, useState } from "../../vendor/preact.js";
import { call } from "../api.js";
import { Button, Card, Meta } from "../ui/controls.js";
import { askInDialog, showDialog } from "../ui/dialogs.js";
import { counted, sentence } from "../ui/format.js";
import { Field, Form, Option } from "../ui/forms.js";
import { Loaded, useAction, useLoad } from "../ui/loading.js";
import { wholeNumber } from "../ui/typed.js";

/**
 * @typedef {object} Model
 * @property {string} name
 * @property {"file" | "administrator"} source
 * @property {string} url
 * @property {boolean} has_query whether `url` is shown without one that it has
 * @property {string} model
 * @property {number | null} context_tokens
 * @property {Record<string, unknown>} tuning
 * @property {boolean} has_key
 * @property {boolean} unreadable
 * @property {boolean} default
 * @property {string[]} used_by
 *
 * @typedef {{ok: boolean, findings: {level: "ok" | "note" | "FAULT", text: string}[]}} Test
 */

const PROVIDERS = [
  ["OpenAI", "https://api.openai.com/v1"],
  ["Azure OpenAI", "https://YOUR-RESOURCE.openai.azure.com"],
  ["Google Gemini", "https://generativelanguage.googleapis.com/v1beta/openai"],
  ["Mistral", "https://api.mistral.ai/v1"],
  ["OpenRouter", "https://openrouter.ai/api/v1"],
  ["Ollama, on the server", "http://localhost:11434/v1"],
  ["Another", ""],
];
const LEVELS = { ok: ["Works", "good"], note: ["Note", ""], FAULT: ["Fault", "bad"] };
const TESTING = "Asking the model a few questions. This can take a minute.";

/** @param {string} name */
const pathOf = (name) => `models/${encodeURIComponent(name)}`;

/**
 * What the page calls a model. Its `name` stays when it is changed to another, since settings refer to that.
 * @param {Model} model
 * @param {Model[]} all
 */
export const titleOf = ({ name, model }, all) => (all.some((other) => other.name !== name && other.model === model) ? `${model} (${name})` : model || name);

/** @param {{test: Test}} props */
const Findings = ({ test }) => html`
  <ul class="findings" aria-label="What the test found">
    ${test.findings.map(({ level, text }) => html`<li><span class="badge ${LEVELS[level][1]}">${LEVELS[level][0]}</span><span>${sentence(text)}</span></li>`)}
  </ul>`;

/**
 * What Tutorium calls a new model: as its provider does, unless that name is taken.
 * @param {string} model
 * @param {Model[]} others
 */
function freeName(model, others) {
  const name = model.replace(/[^\w.-]+/g, "-").replace(/^\W+|\W+$/g, "").slice(0, 60) || "model";
  const names = [name, ...others.map((_, index) => `${name}-${index + 2}`)];
  return names.find((each) => others.every((other) => other.name !== each)) ?? name;
}

/** @param {{old?: Model, others: Model[], reload: () => Promise<void>, close: () => void}} props */
function ModelForm({ old, others, reload, close }) {
  const [url, setUrl] = useState(old ? (old.has_query ? "" : old.url) : PROVIDERS[0][1]);
  const [test, setTest] = useState(/** @type {Test | null} */ (null));
  const [connected, setConnected] = useState(false);
  const { run, busy, error } = useAction(async (/** @type {Record<string, string>} */ typed, /** @type {string} */ button) => {
    const [model, key] = [typed.model.trim(), typed.key.trim()];
    const path = pathOf(old?.name ?? freeName(model, others));
    const context_tokens = typed.context_tokens.trim() ? wholeNumber(typed.context_tokens) : null;
    const body = { ...old?.tuning, url: url.trim(), model, context_tokens, ...((key || typed.no_key) && { key: key || null }) };
    if (button !== "anyway") {
      setTest(null);
      const outcome = await call(`${path}/test`, { method: "POST", body });
      setTest(outcome);
      if (!outcome.ok) return;
    }
    await call(path, { method: "PUT", body });
    await reload();
    if (button === "anyway") close();
    else setConnected(true);
  });
  /** @param {{currentTarget: HTMLInputElement}} event */
  const follow = (event) => setUrl(event.currentTarget.value);

  if (connected) {
    return html`
      <p class="notice calm" role="status">The model is connected.</p>
      <${Findings} test=${test} />
      <div class="buttons"><${Button} kind="primary" ref=${(/** @type {HTMLElement?} */ button) => button?.focus()} onClick=${close}>Done<//></div>`;
  }
  const footer = html`
    <div role="status">${busy ? html`<p class="hint">${TESTING}</p>` : test && html`<${Findings} test=${test} />`}</div>
    <div class="buttons">
      <${Button} type="submit" kind="primary" busy=${busy}>${busy ? "Testing…" : "Test and connect"}<//>
      ${test && !busy && html`<${Button} type="submit" value="anyway">Connect anyway<//>`}
    </div>`;
  return html`
    <${Form} error=${error} onSubmit=${run} footer=${footer} autocomplete="off">
      ${!old && html`
        <${Field} as="select" name="provider" label="Provider" onChange=${follow}>
          ${PROVIDERS.map(([label, address]) => html`<option value=${address}>${label}</option>`)}
        <//>`}
      <${Field} name="url" label="Address" required spellcheck=${false} value=${url} onInput=${follow}
        hint=${old?.has_query && `Give it again in full: what follows ${old.url} may hold a key, so it is not shown.`} />
      <${Field} name="model" label="Model" hint="As your provider names it. On Azure, the deployment's name." spellcheck=${false} defaultValue=${old?.model} />
      <${Field} name="key" label="Key" type="password" autocomplete="new-password"
        hint=${old?.has_key && !old.unreadable ? "Leave it empty to keep the stored key." : "It is never shown again. A model on your own server may need none."}
        below=${old?.has_key && html`<${Option} type="checkbox" name="no_key" label="Remove the stored key" />`} />
      <details open=${Boolean(old?.context_tokens)}>
        <summary>For a small model on your own server</summary>
        <${Field} name="context_tokens" label="Context window" hint="How many tokens it holds, such as 4096 (context_tokens)." inputMode="numeric" defaultValue=${old?.context_tokens ?? ""} />
      </details>
    <//>`;
}

/** @param {{name: string}} props */
function StoredTest({ name }) {
  const test = useLoad(() => call(`${pathOf(name)}/test`, { method: "POST" }), []);
  return html`<div role="status"><${Loaded} from=${test} waiting=${TESTING}>${(/** @type {Test} */ data) => html`<${Findings} test=${data} />`}<//></div>`;
}

/** @param {{models: ReturnType<typeof useLoad<Model[]>>, reload: () => Promise<void>}} props */
export function Models({ models, reload }) {
  /** @param {Model} model */
  const title = (model) => titleOf(model, models.data ?? []);
  /** @param {Model} [old] */
  const edit = (old) => showDialog(old ? `Change ${title(old)}` : "Connect a model", (close) =>
    html`<${ModelForm} old=${old} others=${models.data ?? []} reload=${reload} close=${() => close()} />`);
  /** @param {Model} model */
  const remove = (model) => askInDialog({
    title: `Remove ${title(model)}?`,
    action: "Remove",
    danger: true,
    body: html`<p>Its key is deleted. ${model.used_by.length > 0 && "Tutors that use it by default go on with the next model, or only quote their course."}</p>`,
    submit: () => call(pathOf(model.name), { method: "DELETE" }).then(reload),
  });
  /** @param {Model} model */
  const row = (model) => html`
    <li class="entry" key=${model.name}>
      <div class="about">
        <b>${title(model)}</b> ${model.default && html`<span class="badge good">Default</span>`}
        <${Meta} parts=${[model.url, model.has_key && "Has a key",
          `Used by ${counted(model.used_by.length, "tutor")}`, model.source === "file" && "Set in the server's configuration"]} />
        ${model.unreadable && html`
          <p class="mistake">It is not used, because its key was encrypted with another secret key than this server's. Start the server with that one, or press Change and give the model's key again.</p>`}
      </div>
      <div class="buttons" role="group" aria-label=${title(model)}>
        <${Button} kind="quiet" onClick=${() => showDialog(`Test of ${title(model)}`, () => html`<${StoredTest} name=${model.name} />`)}>Test<//>
        ${model.source !== "file" && html`
          <${Button} kind="quiet" onClick=${() => edit(model)}>Change<//>
          <${Button} kind="quiet" onClick=${() => remove(model)}>Remove<//>`}
      </div>
    </li>`;

  const connect = models.data && html`<${Button} kind=${models.data.length ? "" : "primary"} onClick=${() => edit()}>Connect a model<//>`;
  return html`
    <${Card} title="Language models" actions=${connect}>
      <${Loaded} from=${models}>${(/** @type {Model[]} */ data) => data.length
        ? html`<ul class="rows">${data.map(row)}</ul>`
        : html`<p class="hint">None is connected, so tutors answer by quoting their course. With a model, they explain it in their own words.</p>`}<//>
    <//>`;
}
