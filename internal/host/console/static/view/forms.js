// The questions that the console asks in dialogs.

import { Api } from '../model/api.js';
import { ECHO } from '../model/channels.js';
import { senders } from '../model/drafts.js';
import { checkbox, field, openDialog } from './dialog.js';
import { h } from './dom.js';
import { duration, parseDuration } from './format.js';
import { go } from './route.js';

const THRESHOLDS = {
  inactive_after_seconds: 'Pause after',
  closed_after_seconds: 'Close after',
  warn_before_close_seconds: 'Warn before close',
};

const timerFields = (timers) =>
  h('fieldset', null,
    h('legend', null, 'Idle timers'),
    h('div', { class: 'fields' }, Object.entries(THRESHOLDS).map(([name, label]) =>
      field(label, name, { placeholder: 'never', initial: timers[name] == null ? '' : duration(timers[name]) }))),
    h('p', { class: 'hint' }, 'Such as 30 s or 5 min. Pause and close count from the last message.'),
    checkbox('A message resumes a paused room', 'resume_on_message', timers.resume_on_message),
    checkbox('Only inbound messages restart the clock', 'inbound_only', timers.reset_by === 'inbound'));

function readTimers(form) {
  const timers = { resume_on_message: form.has('resume_on_message'), reset_by: form.has('inbound_only') ? 'inbound' : 'any' };
  for (const [name, label] of Object.entries(THRESHOLDS)) {
    timers[name] = parseDuration(form.get(name));
    if (Number.isNaN(timers[name])) throw new Error(`“${label}” needs a duration such as 30 s, 5 min or 1 h 30 min, or nothing.`);
  }
  return timers;
}

export async function askNewRoom(tenant) {
  const room = await openDialog({
    title: 'New room',
    body: [
      field('Room id', 'room_id', { placeholder: 'optional, such as order-1042' }),
      checkbox(`Attach the echo agent, which answers to @${ECHO.id}`, 'echo', true),
      timerFields({ inactive_after_seconds: 300, closed_after_seconds: 3600, resume_on_message: true }),
    ],
    confirm: 'Create room',
    submit: (form) =>
      tenant.createRoom({ room_id: form.get('room_id').trim() || null, timers: readTimers(form) }, { withEcho: form.has('echo') }),
  });
  if (room) go({ room: room.id });
}

export const askTimers = (room) =>
  openDialog({
    title: 'Change timers',
    body: timerFields(room.info.timers),
    confirm: 'Save',
    submit: (form) => room.setTimers(readTimers(form)),
  });

/** verb is close or archive. */
export const askToEnd = (room, verb, label) =>
  openDialog({
    title: `${label} this room?`,
    body: h('p', null, 'This is final. The room stays readable, and takes no more messages.'),
    confirm: `${label} room`,
    danger: true,
    submit: () => room.transition(verb),
  });

export const askToDelete = (room, event) =>
  openDialog({
    title: 'Delete this message?',
    body: h('p', null, 'Its content is erased from the store.', event.thread && ' Its replies stay.'),
    confirm: 'Delete',
    danger: true,
    submit: () => room.delete(event),
  });

export const askSender = () =>
  openDialog({
    title: 'Send as someone else',
    body: field('Name', 'name', { required: true, maxlength: 64, pattern: '.*\\S.*' }),
    confirm: 'Add',
    submit: (form) => senders.choose(form.get('name').trim()),
  });

export async function askTenant(current) {
  const tenant = await openDialog({
    title: 'Switch tenant',
    body: [
      field('Organization id', 'tenant', { initial: current, required: true, pattern: '[ -~]+', onfocus: (e) => e.target.select() }),
      h('p', { class: 'hint' }, 'Sent as X-Organization-Id. A tenant needs no setting up, and sees nothing of any other.'),
    ],
    confirm: 'Switch',
    submit: async (form) => {
      const id = form.get('tenant').trim();
      await new Api(id, askToken).get('/v1/rooms', { limit: 1 }); // let the server validate the id
      return id;
    },
  });
  if (tenant) go({ tenant });
}

export const askToken = (refused) =>
  openDialog({
    title: 'This server needs its token',
    body: [
      refused && h('p', { class: 'failure', role: 'alert' }, 'The server refused that token.'),
      field('Token', 'token', { type: 'password', required: true, pattern: '[ -~]+' }),
      h('p', { class: 'hint' }, 'The value given to threadroom serve --token. It is kept for this tab only.'),
    ],
    confirm: 'Continue',
    dismiss: null,
    submit: (form) => form.get('token').trim().replace(/^bearer\s+/i, ''),
  });
