// Connects the model to the page: the URL selects what is open, and every change triggers a redraw.

import { onChange } from './model/change.js';
import { Tenant } from './model/tenant.js';
import { app } from './view/app.js';
import { patch } from './view/dom.js';
import { focusSoon, keepingFocus } from './view/focus.js';
import { askToken } from './view/forms.js';
import { announceBusEvent, announceEvent } from './view/notices.js';
import { currentRoute } from './view/route.js';

const user = { askToken, onEvent: announceEvent, onBusEvent: announceBusEvent };
let tenant;

function draw() {
  keepingFocus(() => patch(document.getElementById('app'), [app(tenant)]));
}

function follow() {
  const route = currentRoute();
  if (tenant?.id !== route.tenant) {
    tenant?.stop();
    tenant = new Tenant(route.tenant, user);
  }
  const leftThread = tenant.room?.id === route.room && tenant.room.thread?.rootId;
  tenant.open(route.room, route.thread);
  document.title = route.room ? `${route.room} · Threadroom` : 'Threadroom';

  // Focusing a text box on a touch screen would cover half of it with the keyboard.
  const entry = matchMedia('(pointer: coarse)').matches ? 'h2' : '.composer textarea';
  if (route.thread) focusSoon(`#thread ${entry}`);
  else if (leftThread) focusSoon(`#room [data-id="${CSS.escape(leftThread)}"]`, `#room ${entry}`);
  else if (route.room) focusSoon(`#room ${entry}`);
}

onChange(draw);
addEventListener('hashchange', follow);
follow();
setInterval(draw, 500); // for the countdowns
