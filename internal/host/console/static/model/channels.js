// The channels that the console registers for itself.

import { channelPath } from './api.js';

/**
 * A ticket or a message routes its participant's later messages on that channel to the room. The
 * console uses its own channel, so that it cannot change anyone's routing.
 */
export const CONSOLE = { id: 'threadroom-console', spec: { type: 'websocket' } };

export const ECHO = { id: 'echo', spec: { type: 'ai', agent: { provider: 'echo', stream: true } } };

/** Runs a call that names a channel, and registers that channel only if the tenant lacks it. */
export async function withChannel(api, channel, call) {
  try {
    return await call();
  } catch (problem) {
    if (problem.code !== 'channel_not_found') throw problem;
    await api.call('PUT', channelPath(channel.id), channel.spec);
    return call();
  }
}
