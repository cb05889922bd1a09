// @ts-check
/** Small parts that every view uses. */

import { copy, glyph } from "../../dom.js";
import { parseBlocks, renderBlock } from "../../markdown.js";
import { html, useEffect, useLayoutEffect, useRef } from "../../vendor/preact.js";
import { dateTime } from "./format.js";
import { useId } from "./ids.js";

/** @import { ComponentChildren } from "../../vendor/preact.js" */

/** @param {{title: string, actions?: ComponentChildren, class?: string, children: ComponentChildren}} props */
export function Card({ title, actions, class: kind = "", children }) {
  const id = useId();
  return html`
    <section class="card ${kind}" aria-labelledby=${id}>
      <div class="top"><h2 id=${id}>${title}</h2>${actions && html`<div class="buttons">${actions}</div>`}</div>
      ${children}
    </section>`;
}

/**
 * A busy button keeps the focus, which a disabled one would lose.
 * @param {{kind?: "primary" | "danger" | "quiet" | "", busy?: boolean}} props and any attribute of a button
 */
export const Button = ({ kind = "", busy = false, ...attributes }) =>
  html`<button type="button" class="button ${kind}" aria-disabled=${busy || null} ...${attributes} />`;

/** @param {{on: boolean, children: ComponentChildren}} props and any attribute of a button */
export const Switch = ({ on, children, ...attributes }) =>
  html`<button type="button" role="switch" aria-checked=${on} ...${attributes}><span class="track" />${children}</button>`;

/** @param {{label: string, options: [value: string, label: ComponentChildren][], value: string, onChange: (value: string) => void}} props */
export function Pills({ label, options, value, onChange }) {
  const name = useId();
  return html`
    <fieldset class="pills">
      <legend class="unseen">${label}</legend>
      ${options.map(([each, text]) => html`
        <label key=${each}><input type="radio" name=${name} checked=${each === value} onChange=${() => onChange(each)} />${text}</label>`)}
    </fieldset>`;
}

/** @param {{share: number, kind?: string}} props */
export const Meter = ({ share, kind = "" }) =>
  html`<div class="meter" aria-hidden="true"><i class=${kind} style=${{ width: `${100 * Math.min(1, share)}%` }} /></div>`;

/** @param {{at: string}} props */
export const Time = ({ at }) => html`<time datetime=${at}>${dateTime(at)}</time>`;

/**
 * A line of small facts. Those that are false or empty are left out.
 * @param {{parts: ComponentChildren[]}} props
 */
export const Meta = ({ parts }) => html`<p class="meta">${parts.filter(Boolean).map((part) => html`<span>${part}</span>`)}</p>`;

/**
 * A ref for an element whose children are made by the modules that the learner's page uses too.
 * @param {() => (Node | string)[]} build
 * @param {unknown[]} inputs
 */
export function useBuilt(build, inputs) {
  const element = useRef(/** @type {HTMLElement | null} */ (null));
  useLayoutEffect(() => element.current?.replaceChildren(...build()), inputs);
  return element;
}

/**
 * Markdown, of which nothing can become markup.
 * @param {{text: string}} props
 */
export const Prose = ({ text }) =>
  html`<div class="prose" ref=${useBuilt(() => parseBlocks(text).map((block) => renderBlock(block, {})), [text])} />`;

/** @param {{name: string}} props */
export const Glyph = ({ name }) => html`<span class="glyph-box" ref=${useBuilt(() => [glyph(name)], [name])} />`;

/**
 * Text to pass on, such as a link, with a button that copies it.
 * @param {{label: string, text: string}} props
 */
export function Copyable({ label, text }) {
  const button = useBuilt(() => [glyph("copy"), "Copy"], []);
  return html`
    <div class="copyable">
      <code role="group" aria-label=${label}>${text}</code>
      <button class="button" type="button" aria-label="Copy: ${label}" ref=${button} onClick=${() => copy(text, button.current)} />
    </div>`;
}

/**
 * It takes the focus from the control that has gone, once any dialog has closed.
 * @param {{said: {text: string}}} props
 */
export function Said({ said }) {
  const line = useRef(/** @type {HTMLElement | null} */ (null));
  useEffect(() => line.current?.focus({ preventScroll: true }), [said]);
  return html`<p class="notice calm said-last" role="status" tabindex="-1" dir="auto" ref=${line}>${said.text}</p>`;
}
