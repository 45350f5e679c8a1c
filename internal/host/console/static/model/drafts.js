// Text that the user has typed but the server has not stored. It is kept when the user leaves the room or thread.

import { randomId } from './api.js';
import { changed } from './change.js';

const drafts = new Map();

/** The people to send as, and which of them is chosen. */
export const senders = {
  names: ['Support', 'Customer', 'Engineer'],
  chosen: 'Support',
  choose(name) {
    if (!this.names.includes(name)) this.names.push(name);
    this.chosen = name;
    changed();
  },
};

export function draftFor(tenantId, roomId, rootId) {
  const key = JSON.stringify([tenantId, roomId, rootId]);
  if (!drafts.has(key)) drafts.set(key, new Draft(rootId));
  return drafts.get(key);
}

class Draft {
  text = '';
  alsoSendToRoom = false;
  /** Messages whose sending failed, each with its `problem`. */
  unsent = new Set();
  #rootId;
  #queue = Promise.resolve();

  constructor(rootId) {
    this.#rootId = rootId;
  }

  /** Clears the draft at once, so that the user can keep typing. Messages are sent in order. */
  send(room) {
    const body = this.text.trim();
    if (!body) return;
    const fields = { parent_event_id: this.#rootId, also_send_to_room: this.alsoSendToRoom, idempotency_key: randomId(16) };
    this.text = '';
    this.alsoSendToRoom = false;
    this.deliver(room, { sender: senders.chosen, body, fields });
  }

  /** A retry reuses the message's idempotency key, so it cannot be stored twice. */
  deliver(room, message) {
    this.discard(message);
    this.#queue = this.#queue
      .then(() => room.send(message.sender, message.body, message.fields))
      .catch((problem) => this.unsent.add({ ...message, problem }))
      .finally(changed);
  }

  discard(message) {
    this.unsent.delete(message);
    changed();
  }
}
