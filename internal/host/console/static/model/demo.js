// The one-click demo: a support conversation with a thread, an agent and short timers.

import { randomId } from './api.js';
import { ECHO } from './channels.js';
import { say } from './room.js';

const TIMERS = { inactive_after_seconds: 20, warn_before_close_seconds: 15, closed_after_seconds: 60, resume_on_message: true };

export const isDemo = (room) => room.metadata.console_demo === true;

/** show(roomId, rootId) opens the thread. */
export async function runDemo(tenant, show) {
  const metadata = { title: 'Demo: a late delivery', console_demo: true };
  const { id } = await tenant.createRoom({ room_id: `demo-${randomId(3)}`, timers: TIMERS, metadata }, { withEcho: true });
  const post = async (sender, body, root) => (await say(tenant.api, id, sender, body, { parent_event_id: root })).event.id;

  const root = await post('Customer', 'Hello! Order 1042 was due yesterday and has not arrived. Could you check?');
  await post('Support', 'Of course. It left the depot this morning, so it should reach you today.', root);
  const other = await post('Customer', 'One more thing: can the invoice go to my work address?');
  await post('Support', 'Done. A new copy is on its way.', other);
  await post('Support', 'Each question has its own thread, so nothing gets mixed up. Anything else?');

  // The socket must be listening before the agent starts, or the stream would be missed.
  show(id, root);
  await tenant.room?.sync();
  await tenant.room?.socket?.opened;
  await post('Support', `@${ECHO.id} Mention an agent in a thread, and its answer streams into that thread. This one only repeats you.`, root);
}
