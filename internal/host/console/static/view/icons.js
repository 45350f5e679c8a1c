// Line icons on a 20 × 20 grid, and the button that shows only one.

import { h } from './dom.js';

const PATHS = {
  agent: 'M10 3l1.8 5.2L17 10l-5.2 1.8L10 17l-1.8-5.2L3 10l5.2-1.8z',
  archive: 'M3 4h14v4H3zM4.5 8v8h11V8M8.5 11h3',
  back: 'M12 4l-6 6 6 6',
  bolt: 'M11 2.5L4.5 11H10l-1 6.5L15.5 9H10z',
  clock: 'M10 3a7 7 0 1 0 0 14 7 7 0 0 0 0-14zM10 6.5V10l2.5 1.5',
  cross: 'M5 5l10 10M15 5L5 15',
  edit: 'M4 16l.8-3.6L13.2 4 16 6.8l-8.4 8.4zM11.5 5.7l2.8 2.8',
  file: 'M5 3h6l4 4v10H5zM11 3v4h4',
  lock: 'M5 9h10v8H5zM7 9V6.5a3 3 0 0 1 6 0V9',
  pause: 'M7.5 5v10M12.5 5v10',
  pin: 'M10 17.5s5.5-5 5.5-9a5.5 5.5 0 0 0-11 0c0 4 5.5 9 5.5 9zM10 7a1.5 1.5 0 1 0 0 3 1.5 1.5 0 0 0 0-3z',
  play: 'M6.5 4.5v11l9-5.5z',
  plus: 'M10 4.5v11M4.5 10h11',
  send: 'M10 16V4.5M5 9.5l5-5 5 5',
  thread: 'M3.5 4h13v9.5H9L5.5 16.5v-3h-2z',
  trash: 'M4 6h12M8 6V3.5h4V6M5.5 6l.7 10.5h7.6L14.5 6',
};

export const icon = (name) =>
  h('svg', { class: 'icon', viewBox: '0 0 20 20', 'aria-hidden': 'true' }, h('path', { d: PATHS[name] }));

export const iconButton = (name, label, props) =>
  h('button', { type: 'button', class: 'quiet square', 'aria-label': label, title: label, ...props }, icon(name));
