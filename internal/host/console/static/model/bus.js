// The tenant's recent bus events.

const KEPT = 100;

const HOOKS = ['room.paused', 'room.closing_soon', 'room.closed', 'room.resumed', 'room.archived'];

export const isHook = (event) => HOOKS.includes(event['detail-type']);

/** The event's id, which stays the same on a redelivery. */
export const busKey = (event) => `${event['detail-type']} ${event.detail.id}`;

export class Bus {
  /** Newest first. Hooks also have their own list, so that a flood of messages cannot push them out. */
  events = [];
  hooks = [];
  #api;
  #after = 0;
  #started = false;

  constructor(api) {
    this.#api = api;
  }

  /** Returns the events that fired since the last call: none on the first. */
  async refresh() {
    const page = await this.#api.get('/local/bus', { after: this.#after });
    this.#after = page.next < this.#after ? 0 : page.next; // a lower cursor means that the server restarted

    const known = new Set([...this.events, ...this.hooks].map(busKey));
    const fresh = page.events.filter((event) => !known.has(busKey(event)) && known.add(busKey(event)));
    const newestFirst = fresh.toReversed();
    this.events = [...newestFirst, ...this.events].slice(0, KEPT);
    this.hooks = [...newestFirst.filter(isHook), ...this.hooks].slice(0, KEPT);

    const started = this.#started;
    this.#started = true;
    return started ? fresh : [];
  }

  /** Starts over, as a restarted server counts from 0 again. */
  forget() {
    this.events = [];
    this.hooks = [];
    this.#after = 0;
    this.#started = false;
  }
}
