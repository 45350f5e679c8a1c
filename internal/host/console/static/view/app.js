// The whole page. Its data-view tells a narrow screen which one pane to show.

import { h } from './dom.js';
import { dayOf, duration, secondOf } from './format.js';
import { askTenant } from './forms.js';
import { reporting } from './notices.js';
import { roomView, threadView } from './room.js';
import { href } from './route.js';
import { busView, roomsView } from './sidebar.js';
import { welcomeView } from './welcome.js';

const CLOCK_STEPS = [10, 60, 3600];

export function app(tenant) {
  const { room } = tenant;
  return h('div', { class: 'app', 'data-view': room?.thread ? 'thread' : room ? 'room' : 'home' },
    h('header', { class: 'top' },
      h('h1', null, h('a', { href: href({}) }, h('img', { src: '/console/icon.svg', alt: '' }), 'Threadroom')),
      tenant.clock.manual && clockView(tenant),
      h('button', { id: 'tenant', type: 'button', class: 'quiet', title: 'Switch tenant', onclick: () => askTenant(tenant.id) },
        'Tenant ', h('strong', null, tenant.id))),
    h('p', { id: 'outage', role: 'alert' }, tenant.problem?.message),
    h('div', { class: 'panes' },
      h('aside', null, roomsView(tenant), busView(tenant)),
      h('main', null, room ? roomView(tenant) : welcomeView(tenant), room?.thread && threadView(tenant))));
}

const clockView = (tenant) =>
  h('div', { id: 'clock', role: 'group', 'aria-label': 'Manual clock' },
    h('span', null, 'Manual clock ', h('time', { title: dayOf(tenant.clock.now()) }, secondOf(tenant.clock.now()))),
    CLOCK_STEPS.map((seconds) =>
      h('button', { type: 'button', title: `Advance the clock by ${duration(seconds)}, and sweep`, onclick: reporting(() => tenant.advanceClock(seconds)) },
        `+${duration(seconds)}`)));
