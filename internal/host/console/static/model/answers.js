// Agents' answers that are still streaming, or that failed. The stored answer replaces each.

const keyOf = (channelId, triggerId) => `${channelId} ${triggerId}`;

/** The key that a stored answer had while it streamed. */
export const answerKey = (event) => event.trigger_event_id && keyOf(event.source.channel_id, event.trigger_event_id);

export class Answers {
  #unstored = new Map();
  #stored = new Set();

  /** Returns the answers in a thread, or in the main timeline if rootId is null. */
  under(rootId) {
    return [...this.#unstored.values()].filter((answer) => answer.rootId === rootId);
  }

  /** Adds a stream frame. Storing chunks by seq handles duplicate and reordered frames. */
  add(frame) {
    const answer = this.#answer(frame.channel_id, frame.trigger_event_id, frame.parent_event_id);
    if (!answer) return;
    answer.pieces[frame.seq] = frame.text;
    answer.text = Array.from(answer.pieces, (piece) => piece ?? '… ').join('');
    if (frame.state === 'failed') answer.failed = true;
  }

  /** Handles agent.failed or agent.skipped. These give the reason, and arrive even if nothing was streamed. */
  fail({ channel_id, event, reason }) {
    const answer = this.#answer(channel_id, event.id, event.parent_event_id);
    if (answer) Object.assign(answer, { failed: true, reason });
  }

  /** If the event is a stored answer, drops its streamed version and ignores any late frames for it. */
  settle(event) {
    const key = answerKey(event);
    if (!key) return;
    this.#stored.add(key);
    this.#unstored.delete(key);
  }

  dismiss(answer) {
    this.#unstored.delete(answer.key);
  }

  #answer(channelId, triggerId, rootId) {
    const key = keyOf(channelId, triggerId);
    if (!this.#stored.has(key) && !this.#unstored.has(key)) {
      this.#unstored.set(key, { key, channelId, rootId, pieces: [], text: '', failed: false, reason: null });
    }
    return this.#unstored.get(key);
  }
}
