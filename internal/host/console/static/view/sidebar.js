// The rooms by status, and the bus.

import { busKey, isHook } from '../model/bus.js';
import { changed } from '../model/change.js';
import { openDialog } from './dialog.js';
import { h } from './dom.js';
import { authorOf, capitalized, countdown, secondOf, titleOf } from './format.js';
import { askNewRoom } from './forms.js';
import { icon } from './icons.js';
import { reporting } from './notices.js';
import { href } from './route.js';

let hooksOnly = false;

export function roomsView(tenant) {
  const { directory, room: open, clock } = tenant;
  const link = (room) =>
    h('a', { key: room.id, class: 'room-link', href: href({ room: room.id }), 'data-room': room.id, 'data-status': room.status, 'aria-current': room.id === open?.id && 'page' },
      h('bdi', null, titleOf(room)),
      room.next_transition && h('small', null, countdown(room.next_transition, clock.now())));

  return h('nav', { id: 'rooms', 'data-pane': true, 'aria-labelledby': 'rooms-title' },
    h('header', null,
      h('h2', { id: 'rooms-title', tabindex: -1 }, 'Rooms'),
      h('button', { type: 'button', onclick: () => askNewRoom(tenant) }, icon('plus'), 'New room')),
    // Use one flat list, so that a link keeps its element and its focus when its room changes status.
    h('div', { class: 'list' },
      directory.empty && !open?.info && h('p', { class: 'hint' }, 'No rooms yet.'),
      directory.groups(open?.info).map(({ status, rooms, hasMore }) => [
        h('h3', { key: status, class: `status ${status}` }, capitalized(status), h('small', null, `${rooms.length}${hasMore ? '+' : ''}`)),
        rooms.map(link),
        hasMore && h('button', { key: status, type: 'button', class: 'quiet', onclick: reporting(() => directory.showMore(status)) }, `More ${status} rooms`),
      ])));
}

export function busView({ bus }) {
  const events = hooksOnly ? bus.hooks : bus.events;
  const onclick = (e) => {
    hooksOnly = e.target.checked;
    changed();
  };
  return h('section', { id: 'bus', 'data-pane': true, 'aria-labelledby': 'bus-title' },
    h('header', null,
      h('h2', { id: 'bus-title', tabindex: -1 }, 'Bus events'),
      h('label', { class: 'check' }, h('input', { type: 'checkbox', checked: hooksOnly, onclick }), 'Hooks only')),
    h('div', { class: 'list', tabindex: -1, onkeydown: moveFocus },
      events.length === 0 && h('p', { class: 'hint' }, 'What your EventBridge rules would receive appears here as it fires.'),
      events.map((event, i) =>
        h('button', { key: busKey(event), type: 'button', class: isHook(event) ? 'fired hook' : 'fired', tabindex: i === 0 ? 0 : -1, onclick: () => inspect(event) },
          icon(isHook(event) ? 'bolt' : event['detail-type'].startsWith('agent.') ? 'agent' : 'thread'),
          h('code', null, event['detail-type']),
          h('time', { datetime: event.time }, secondOf(event.time)),
          h('small', null, about(event.detail))))));
}

const about = ({ room_id, channel_id, event, reason }) =>
  [room_id, channel_id ?? (event && authorOf(event)), reason].filter(Boolean).join(' · ');

function moveFocus(e) {
  const sibling = { ArrowUp: 'previousElementSibling', ArrowDown: 'nextElementSibling' }[e.key];
  if (!sibling || e.target === e.currentTarget) return;
  e.preventDefault();
  e.target[sibling]?.focus();
}

const inspect = (event) =>
  openDialog({ title: event['detail-type'], body: h('pre', { tabindex: 0 }, JSON.stringify(event, null, 2)), dismiss: 'Done' });
