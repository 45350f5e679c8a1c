// The server's clock. With --manual-clock it is independent of the browser's.

import { changed } from './change.js';

export class Clock {
  /** Undefined until the server has been asked. */
  manual;
  #api;
  #standsAt = -Infinity;

  constructor(api) {
    this.#api = api;
  }

  now() {
    return this.manual ? this.#standsAt : Date.now() + this.#api.skew;
  }

  /** Detects whether the clock is manual. If so, reads it again, since any client may advance it. */
  async refresh() {
    if (this.manual === false) return;
    try {
      await this.#move(0);
    } catch (problem) {
      if (problem.status === 0 || problem.status >= 500) throw problem;
      this.manual = false;
    }
  }

  /** Makes the next refresh detect the kind of clock again: the server may have restarted with other flags. */
  forget() {
    this.manual = undefined;
    this.#standsAt = -Infinity;
  }

  async advance(seconds) {
    await this.#move(seconds);
    await this.#api.post('/local/sweep');
  }

  async #move(seconds) {
    const { now } = await this.#api.post('/local/clock', { advance_seconds: seconds });
    this.manual = true;
    this.#standsAt = Math.max(this.#standsAt, Date.parse(now)); // responses can arrive out of order
    changed();
  }
}
