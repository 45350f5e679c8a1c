package console_test

import (
	"fmt"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/require"
)

// aim is a function of an element. It is true once the mouse can reach the element's
// middle, and then notes that point in `aimed`. Until a click lands on the element,
// the page sees none elsewhere.
const aim = `(e) => {
	if (!e) return false;
	e.scrollIntoView({block: 'nearest'});
	const box = e.getBoundingClientRect(), x = box.x + box.width / 2, y = box.y + box.height / 2;
	if (!e.contains(document.elementFromPoint(x, y))) return false;
	globalThis.aimed?.guard.abort();
	const guard = new AbortController();
	globalThis.aimed = {x, y, guard};
	for (const type of ['mousedown', 'click']) addEventListener(type, (event) => {
		if (!e.contains(event.target)) {
			event.preventDefault();
			event.stopPropagation();
		} else if (type === 'click') {
			guard.abort();
		}
	}, {capture: true, signal: guard.signal});
	return true;
}`

// click uses the mouse on the first element whose text or label contains the text.
// It waits while a dialog covers the element, and aims again if a redraw moves it.
func (b *browser) click(selector, text string) {
	b.t.Helper()
	for range 20 {
		b.until(`(%s)(all(%q).find((e) => (e.ariaLabel ?? e.textContent).includes(%q)))`, aim, selector, text)
		var x, y float64
		_, err := fmt.Sscan(b.eval(`aimed.x + ' ' + aimed.y`), &x, &y)
		require.NoError(b.t, err)
		b.do(chromedp.MouseClickXY(x, y))
		if b.eval(`aimed.guard.signal.aborted`) == "true" {
			return
		}
	}
	b.t.Fatalf("no click lands on %s with %q", selector, text)
}

// press types into whatever has the focus. Unlike chromedp.KeyEvent, it sends a key
// and its character as one event, so that the page can keep it from being typed.
func (b *browser) press(keys string) {
	b.t.Helper()
	for _, key := range keys {
		events := kb.Encode(key)
		down, up := events[0], events[len(events)-1]
		if len(events) == 3 {
			down.Text = events[1].Text
		}
		for _, event := range []*input.DispatchKeyEventParams{down, up} {
			_, err := chromedp.Call(b.ctx, input.DispatchKeyEvent, *event)
			require.NoError(b.t, err)
		}
	}
}

// tabTo presses Tab until the focus is on the selector.
func (b *browser) tabTo(selector string) {
	b.t.Helper()
	b.until(`all(%q).length`, selector)
	for range 60 {
		if b.eval(`document.activeElement.matches(%q)`, selector) == "true" {
			return
		}
		b.press(kb.Tab)
	}
	b.t.Fatalf("Tab never reaches %s", selector)
}
