// Notifies the page that the model changed. Changes made together cause one redraw.

let listener;
let pending = false;

export function onChange(fn) {
  listener = fn;
}

export function changed() {
  if (pending) return;
  pending = true;
  queueMicrotask(() => {
    pending = false;
    listener();
  });
}
