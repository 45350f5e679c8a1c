// The scrolling list of a timeline or a thread. It is one tab stop, and arrows move within it.

import { changed } from '../model/change.js';
import { h } from './dom.js';
import { dayOf, replies } from './format.js';
import { answerView, entryView } from './message.js';
import { reporting } from './notices.js';

/** The id of the entry that last had the focus, by listing. */
const selected = new WeakMap();

export function conversationView({ room, clock }, pane, listing) {
  const root = listing.rootId && room.log.event(listing.rootId);
  const events = room.log.list(listing);
  const all = root ? [root, ...events] : events;
  const place = {
    pane,
    room,
    now: clock.now(),
    current: (all.find((event) => event.id === selected.get(listing)) ?? all.at(-1))?.id,
    select(id) {
      selected.set(listing, id);
      changed();
    },
  };

  let day = root && dayOf(root.created_at);
  const entries = events.map((event) => {
    const before = day;
    day = dayOf(event.created_at);
    return [day !== before && divider(day, day), entryView(event, place)];
  });

  return h('div', { class: 'scroller', tabindex: -1, onkeydown: moveFocus },
    h('div', { class: 'entries' },
      root && entryView(root, place),
      root && divider('replies', root.thread ? replies(root.thread.reply_count) : 'No replies yet'),
      listing.hasOlder && h('button', { key: 'older', type: 'button', class: 'older', onclick: reporting(() => room.readOlder(listing)) },
        root ? 'Show older replies' : 'Show older messages'),
      all.length === 0 && h('p', { key: 'empty', class: 'empty' }, 'No messages yet.'),
      entries,
      room.answers.under(listing.rootId).map((answer) => answerView(answer, room))));
}

const divider = (key, text) => h('p', { key, class: 'divider' }, text);

function moveFocus(e) {
  const entries = [...e.currentTarget.querySelectorAll('.entry')];
  const at = entries.indexOf(e.target);
  const to = { ArrowUp: Math.max(at - 1, 0), ArrowDown: at + 1, Home: 0, End: entries.length - 1 }[e.key];
  if (at < 0 || to === undefined) return;
  e.preventDefault();
  (entries[to] ?? e.currentTarget.parentNode.querySelector('.composer textarea')).focus();
}
