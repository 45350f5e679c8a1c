// What shows when no room is open.

import { changed } from '../model/change.js';
import { runDemo } from '../model/demo.js';
import { h } from './dom.js';
import { askNewRoom } from './forms.js';
import { icon } from './icons.js';
import { reporting } from './notices.js';
import { go } from './route.js';

const IDEAS = [
  ['thread', 'Threads', 'A reply joins its root, and the timeline shows exact counts.'],
  ['agent', 'Agents', 'Mention one in a thread, and its answer streams into that thread.'],
  ['bolt', 'Timers and hooks', 'An idle room pauses, then closes, and each step fires an event.'],
];

let starting = false;

export function demoButton(tenant, label, style) {
  const onclick = reporting(async () => {
    if (starting) return;
    starting = true;
    changed();
    try {
      await runDemo(tenant, (room, thread) => go({ tenant: tenant.id, room, thread }));
    } finally {
      starting = false;
    }
  });
  return h('button', { id: 'demo', type: 'button', class: style, 'aria-disabled': String(starting), onclick }, icon('play'), label);
}

export function welcomeView(tenant) {
  const { loaded, empty } = tenant.directory;
  return h('section', { id: 'welcome', class: empty && 'fresh' },
    loaded && h('div', null,
      h('h2', null, empty ? 'Rooms with threads, agents and timers' : 'Pick a room'),
      h('p', { class: 'lead' }, 'The demo takes a minute: a short support conversation, an agent that needs no model, and a room that closes itself.'),
      h('div', { class: 'controls' },
        demoButton(tenant, 'Run the demo', empty && 'primary'),
        h('button', { type: 'button', onclick: () => askNewRoom(tenant) }, 'Create a room')),
      h('ul', null, IDEAS.map(([name, title, text]) => h('li', null, icon(name), h('strong', null, title), text)))));
}
