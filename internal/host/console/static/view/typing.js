// A typing animation for streamed answers. Frames arrive in bursts (from the echo agent, all at once),
// so the text is revealed gradually to keep it readable.

import { changed } from '../model/change.js';
import { h } from './dom.js';

const STEP_MS = 30;
const MIN_STEP = 2; // characters
const CATCH_UP = 0.04; // the part of the backlog that a step shows

/** How much of each answer is on screen, by its key. */
const progress = new Map();
let timer = null;

/** The text of an answer that is streaming. */
export function typing(key, text) {
  const shown = progress.get(key)?.shown ?? 0;
  progress.set(key, { shown, length: text.length });
  if (shown < text.length) timer ??= setTimeout(step, STEP_MS);
  return h('p', { class: 'words streaming', dir: 'auto' }, text.slice(0, shown).toWellFormed());
}

/** The text of a stored answer that was seen streaming, until all of it is on screen. Otherwise null. */
export function finishTyping(key, text) {
  if (progress.get(key)?.shown < text.length) return typing(key, text);
  progress.delete(key);
  return null;
}

function step() {
  timer = null;
  for (const answer of progress.values()) {
    const backlog = answer.length - answer.shown;
    answer.shown += Math.min(backlog, Math.max(MIN_STEP, Math.ceil(backlog * CATCH_UP)));
  }
  changed();
}
