// The room's pane and the thread's.

import { isDemo } from '../model/demo.js';
import { isOpen } from '../model/room.js';
import { composerView } from './composer.js';
import { conversationView } from './conversation.js';
import { h } from './dom.js';
import { focusSoon } from './focus.js';
import { capitalized, countdown, duration, titleOf } from './format.js';
import { askTimers, askToEnd } from './forms.js';
import { icon, iconButton } from './icons.js';
import { reporting } from './notices.js';
import { go, href } from './route.js';
import { demoButton } from './welcome.js';

const DEMO_GUIDE = {
  active: 'Mention @echo in a thread. Or stay quiet, and watch the room pause, then close.',
  paused: 'Nobody wrote, so the room paused and a hook fired. A message resumes it.',
  closed: 'The room closed, and its room.closed hook is your cue to file the transcript or send a survey.',
  archived: 'That is the whole life of a room.',
};

export function roomView(tenant) {
  const { room } = tenant;
  const { info } = room;
  const leave = () => {
    go({});
    focusSoon(`#rooms [data-room="${CSS.escape(room.id)}"]`, '#rooms h2');
  };
  return h('section', { key: `room ${room.id}`, id: 'room', class: 'pane', 'data-pane': true, 'aria-labelledby': 'room-title' },
    h('header', { class: 'bar' },
      iconButton('back', 'All rooms', { class: 'quiet square back', onclick: leave }),
      h('div', { class: 'heading' },
        h('h2', { id: 'room-title', tabindex: -1, dir: 'auto' }, info ? titleOf(info) : room.id),
        info && facts(room)),
      info && controls(room)),
    info && isOpen(info) && timersView(tenant),
    info && isDemo(info) && h('div', { class: 'guide' }, h('p', null, DEMO_GUIDE[info.status]), !isOpen(info) && demoButton(tenant, 'Run it again')),
    info && room.timeline.loaded ? [conversationView(tenant, 'room', room.timeline), composerView(tenant, 'room', null)] : waiting(room));
}

export function threadView(tenant) {
  const { room } = tenant;
  const { thread } = room;
  const close = () => go({ room: room.id });
  const onkeydown = (e) => {
    if (e.key === 'Escape' && !e.isComposing) close();
  };
  return h('section', { key: `thread ${thread.rootId}`, id: 'thread', class: 'pane', 'data-pane': true, 'aria-labelledby': 'thread-title', onkeydown },
    h('header', { class: 'bar' },
      h('div', { class: 'heading' },
        h('h2', { id: 'thread-title', tabindex: -1 }, 'Thread'),
        room.info && h('p', { class: 'facts' }, status(room.info), room.info.next_transition && countdown(room.info.next_transition, tenant.clock.now()))),
      iconButton('cross', 'Close thread', { title: 'Close thread (Esc)', onclick: close })),
    thread.loaded ? [conversationView(tenant, 'thread', thread), composerView(tenant, 'thread', thread.rootId)] : waiting(room));
}

const waiting = (room) => h('p', { class: 'empty', role: 'status' }, room.problem?.message ?? 'Loading…');

const status = (info) => h('span', { class: `status ${info.status}` }, capitalized(info.status));

const facts = ({ info, socket }) =>
  h('p', { class: 'facts' },
    status(info),
    titleOf(info) !== info.id && h('code', null, info.id),
    socket && h('span', { id: 'connection', role: 'status' }, socket.live ? 'Live' : 'Connecting…'),
    info.previous_room_id && h('a', { href: href({ room: info.previous_room_id }) }, 'Previous room'));

function controls(room) {
  const button = (name, label, onclick) =>
    h('button', { key: label, type: 'button', 'aria-label': label, onclick }, icon(name), h('span', { class: 'wide' }, label));
  return h('div', { class: 'controls' },
    room.info.status === 'paused' && button('play', 'Resume', reporting(() => room.transition('resume'))),
    isOpen(room.info) && button('lock', 'Close', () => askToEnd(room, 'close', 'Close')),
    room.info.status !== 'archived' && button('archive', 'Archive', () => askToEnd(room, 'archive', 'Archive')));
}

function timersView(tenant) {
  const { room, clock } = tenant;
  const { timers, next_transition: next } = room.info;
  const rules = [
    timers.inactive_after_seconds != null && `pause at ${duration(timers.inactive_after_seconds)}`,
    timers.closed_after_seconds != null && `close at ${duration(timers.closed_after_seconds)}`,
  ].filter(Boolean);
  const left = next && Math.max(Date.parse(next.at) - clock.now(), 0);
  const whole = next && Math.max(Date.parse(next.at) - Date.parse(timers.last_activity_at), 1);
  // A timer fires once its threshold is exceeded, not when it is reached.
  const skip = reporting(() => tenant.advanceClock(Math.floor(left / 1000) + 1));

  return h('div', { class: `timers ${room.info.status}` },
    icon('clock'),
    h('strong', { id: 'countdown', role: 'timer' }, next ? countdown(next, clock.now()) : 'No timer is running'),
    h('button', { type: 'button', class: 'quiet rules', title: 'Change timers', onclick: () => askTimers(room) },
      h('span', { class: 'wide' }, rules.length ? `Idle timers: ${rules.join(', ')}` : 'Set timers'),
      h('span', { class: 'narrow' }, 'Timers')),
    next && clock.manual && h('button', { type: 'button', class: 'skip', title: 'Advance the clock past this deadline, and sweep', onclick: skip }, 'Skip ahead'),
    next && h('progress', { value: Math.min(left / whole, 1), 'aria-hidden': 'true' }));
}
