// A socket on one room that reconnects until it is stopped. It only listens
// and pings. Writes go over HTTP, since a message over 32 KiB closes a socket with 1009.

import { parseJSON, roomPath } from './api.js';
import { changed } from './change.js';
import { CONSOLE, withChannel } from './channels.js';

const FIRST_RETRY_MS = 250;
const LAST_RETRY_MS = 5000;
const MAX_UNANSWERED_PINGS = 3;

export class Socket {
  #api;
  #roomId;
  #onFrame;
  #ws = null;
  #stopped = false;
  #retryMs = FIRST_RETRY_MS;
  #unanswered = 0;
  /** @type {PromiseWithResolvers<void>} */
  #opened = Promise.withResolvers();

  constructor(api, roomId, onFrame) {
    this.#api = api;
    this.#roomId = roomId;
    this.#onFrame = onFrame;
    this.#connect();
  }

  get live() {
    return this.#ws?.readyState === WebSocket.OPEN;
  }

  /** Resolves when the first frame arrives, or when the first connection attempt fails. */
  get opened() {
    return this.#opened.promise;
  }

  /** Asks for a pong, and replaces a socket that has gone silent without closing. */
  ping() {
    if (this.#unanswered++ < MAX_UNANSWERED_PINGS) this.#ws.send(JSON.stringify({ action: 'ping' }));
    else this.#retry();
  }

  stop() {
    this.#stopped = true;
    this.#drop();
  }

  async #connect() {
    if (this.#stopped) return;
    try {
      const request = { channel_id: CONSOLE.id, participant_id: 'console' };
      const ticket = await withChannel(this.#api, CONSOLE, () =>
        this.#api.post(`${roomPath(this.#roomId)}/live-tickets`, request),
      );
      if (!this.#stopped) this.#listen(new WebSocket(ticket.url));
    } catch {
      this.#retry();
    }
  }

  #listen(ws) {
    this.#ws = ws;
    this.#unanswered = 0;
    ws.onopen = () => this.ping(); // the pong's event count reveals any missed events
    ws.onclose = () => this.#retry();
    ws.onmessage = ({ data }) => {
      this.#unanswered = 0;
      this.#retryMs = FIRST_RETRY_MS;
      this.#opened.resolve();
      this.#onFrame(parseJSON(data));
      changed();
    };
  }

  #retry() {
    this.#drop();
    setTimeout(() => this.#connect(), this.#retryMs);
    this.#retryMs = Math.min(this.#retryMs * 2, LAST_RETRY_MS);
  }

  #drop() {
    if (this.#ws) {
      this.#ws.onopen = this.#ws.onclose = this.#ws.onmessage = null;
      this.#ws.close();
      this.#ws = null;
    }
    this.#opened.resolve();
    changed();
  }
}
