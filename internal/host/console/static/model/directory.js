// The tenant's rooms, by status.

import { changed } from './change.js';

export const STATUSES = ['active', 'paused', 'closed', 'archived'];

const PAGE = 20;

export class Directory {
  loaded = false;
  #api;
  #rooms = new Map();
  #pages = Object.fromEntries(STATUSES.map((status) => [status, 1]));
  #more = new Set();
  #turn = 0;

  constructor(api) {
    this.#api = api;
  }

  get empty() {
    return this.loaded && this.#rooms.size === 0;
  }

  room(id) {
    return this.#rooms.get(id);
  }

  /** Groups the rooms by status. The open room replaces its listing entry, because its state is more recent. */
  groups(open) {
    const rooms = new Map(this.#rooms);
    if (open) rooms.set(open.id, open);
    const newestFirst = [...rooms.values()].sort(
      (a, b) => b.created_at.localeCompare(a.created_at) || a.id.localeCompare(b.id),
    );
    return STATUSES.map((status) => ({
      status,
      rooms: newestFirst.filter((room) => room.status === status),
      hasMore: this.#more.has(status),
    })).filter((group) => group.rooms.length > 0);
  }

  showMore(status) {
    this.#pages[status]++;
    return this.refresh();
  }

  async refresh() {
    const turn = ++this.#turn;
    const lists = await Promise.all(STATUSES.map((status) => this.#list(status)));
    if (turn !== this.#turn) return;
    this.#rooms = new Map(lists.flatMap((list) => list.rooms).map((room) => [room.id, room]));
    this.#more = new Set(STATUSES.filter((_, i) => lists[i].cursor));
    this.loaded = true;
    changed();
  }

  async #list(status) {
    const list = { rooms: [], cursor: null };
    for (let n = 0; n < this.#pages[status]; n++) {
      const page = await this.#api.get('/v1/rooms', { status, limit: PAGE, cursor: list.cursor });
      list.rooms.push(...page.rooms);
      list.cursor = page.next_cursor;
      if (!list.cursor) break;
    }
    return list;
  }
}
