// Preserves keyboard focus across redraws.

import { changed } from '../model/change.js';

let wanted = [];

// User input cancels a pending focusSoon whose element has not appeared yet.
for (const type of ['keydown', 'pointerdown']) addEventListener(type, () => (wanted = []), { capture: true });

/** Focuses the first of the selectors that matches, as soon as one does. */
export function focusSoon(...selectors) {
  wanted = selectors;
  changed();
}

export function keepingFocus(redraw) {
  const held = document.activeElement;
  const pane = held?.closest('[data-pane]');
  redraw();

  const target = wanted.map((selector) => document.querySelector(selector)).find((node) => node?.checkVisibility());
  if (target) {
    wanted = [];
    target.focus();
  } else if (held !== document.activeElement) {
    // An element loses focus when it is moved or removed. Restore it, or focus would return to the top of the page.
    const heir = held.isConnected ? held : (pane?.querySelector('.entry[tabindex="0"]') ?? pane?.querySelector('h2'));
    /** @type {HTMLElement} */ (heir)?.focus({ preventScroll: true });
  }
}
