// Modal dialogs. The browser traps the focus in one, closes it on Escape, and gives the focus back.

import { h, patch } from './dom.js';

let opened = 0;

/**
 * Resolves with what submit(form data) returned, or with undefined if dismissed.
 * If submit throws, the dialog stays open and shows why.
 */
export function openDialog({ title, body, confirm = '', danger = false, dismiss = 'Cancel', submit = null }) {
  const dialog = document.createElement('dialog');
  const titleId = `dialog-${++opened}`;
  const closed = Promise.withResolvers();
  let busy = false;

  const close = (result) => {
    dialog.close();
    dialog.remove();
    closed.resolve(result);
  };
  const onsubmit = async (event) => {
    event.preventDefault();
    if (busy) return;
    busy = true;
    try {
      close(await submit(new FormData(event.target)));
    } catch (problem) {
      draw(problem.message);
    }
    busy = false;
  };
  const draw = (failure) =>
    patch(dialog, [
      h('form', { onsubmit, autocomplete: 'off' },
        h('h2', { id: titleId }, title),
        body,
        h('p', { class: 'failure', role: 'alert' }, failure),
        h('footer', null,
          dismiss && h('button', { type: 'button', onclick: () => close() }, dismiss),
          confirm && h('button', { class: danger ? 'danger' : 'primary' }, confirm))),
    ]);

  draw();
  dialog.setAttribute('aria-labelledby', titleId);
  dialog.onclose = () => close();
  document.body.append(dialog);
  dialog.showModal();
  return closed.promise;
}

/**
 * A labelled text box.
 * @param {string} label
 * @param {string} name
 * @param {Record<string, unknown>} options `initial` is the value; the rest go to the input.
 */
export const field = (label, name, { initial, ...props } = {}) =>
  h('label', { class: 'field' }, label, h('input', { name, defaultValue: initial ?? '', spellcheck: 'false', autocapitalize: 'off', ...props }));

export const checkbox = (label, name, initial) =>
  h('label', { class: 'check' }, h('input', { type: 'checkbox', name, defaultChecked: Boolean(initial) }), label);
