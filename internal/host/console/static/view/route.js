// The URL holds the tenant, room and thread, so that links, reloads and Back all work.

const DEFAULT_TENANT = 'default';

export function currentRoute() {
  const params = new URLSearchParams(location.hash.slice(1));
  const room = params.get('room') || null;
  return { tenant: params.get('tenant') || DEFAULT_TENANT, room, thread: (room && params.get('thread')) || null };
}

/** @param {{tenant?: string, room?: string, thread?: string}} route */
export function href({ tenant = currentRoute().tenant, room, thread }) {
  const parts = Object.entries({ tenant: tenant !== DEFAULT_TENANT && tenant, room, thread });
  return `#${new URLSearchParams(parts.filter(([, value]) => value))}`;
}

/** Opens a route synchronously, so that the next keystroke goes to the new view. */
export function go(route) {
  history.pushState(null, '', href(route));
  dispatchEvent(new HashChangeEvent('hashchange'));
}
