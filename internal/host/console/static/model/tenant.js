// Everything that the console knows of one tenant, and the polling that keeps it current.

import { Api, roomPath } from './api.js';
import { Bus } from './bus.js';
import { changed } from './change.js';
import { ECHO, withChannel } from './channels.js';
import { Clock } from './clock.js';
import { Directory } from './directory.js';
import { Room } from './room.js';

const POLL_MS = 1000;
// Not every change reaches the bus (new timers do not), so rooms are also listed this often.
const POLLS_PER_LISTING = 5;

export class Tenant {
  /** The open room, if any. */
  room = null;
  /** Why the last poll failed, if it did. */
  problem = null;
  #user;
  #stopped = false;

  /** `user` holds the callbacks askToken, onEvent and onBusEvent. */
  constructor(id, user) {
    this.id = id;
    this.#user = user;
    this.api = new Api(id, user.askToken);
    this.clock = new Clock(this.api);
    this.directory = new Directory(this.api);
    this.bus = new Bus(this.api);
    this.#keepPolling();
  }

  stop() {
    this.#stopped = true;
    this.room?.stop();
  }

  open(roomId, rootId) {
    if (this.room?.id !== roomId) {
      this.room?.stop();
      this.room = roomId ? new Room(this.api, roomId, this.#user.onEvent) : null;
    }
    this.room?.openThread(rootId);
    changed();
  }

  async createRoom(newRoom, { withEcho }) {
    const room = await this.api.post('/v1/rooms', newRoom);
    if (withEcho) {
      await withChannel(this.api, ECHO, () => this.api.post(`${roomPath(room.id)}/channels`, { channel_id: ECHO.id }));
    }
    return room;
  }

  async advanceClock(seconds) {
    await this.clock.advance(seconds);
    this.room?.sync();
    await this.directory.refresh();
  }

  async #keepPolling() {
    for (let n = 0; !this.#stopped; n++) {
      try {
        await this.#poll(n % POLLS_PER_LISTING === 0);
        this.problem = null;
      } catch (problem) {
        this.problem = problem;
      }
      changed();
      await new Promise((resolve) => setTimeout(resolve, POLL_MS));
    }
  }

  async #poll(listingDue) {
    if (this.problem) {
      await this.directory.refresh();
      this.clock.forget();
      this.bus.forget();
    }
    await this.clock.refresh();
    const fired = await this.bus.refresh();
    for (const event of fired) {
      this.#user.onBusEvent(event);
      if (['agent.failed', 'agent.skipped'].includes(event['detail-type']) && event.detail.room_id === this.room?.id) {
        this.room.answers.fail(event.detail);
      }
    }
    if (listingDue || fired.length > 0) {
      await this.directory.refresh();
      this.room?.compare(this.directory.room(this.room.id));
    }
  }
}
