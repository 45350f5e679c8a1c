// The model's one signal to the page. Changes made together cause one redraw.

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
