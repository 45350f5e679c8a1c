package console_test

import (
	"encoding/json"
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"

	"github.com/threadroom/threadroom/api"
	"github.com/threadroom/threadroom/internal/testkit"
)

// The README's picture is console.png of:
//
//	go test ./internal/host/console -run Demo -screenshots DIR
var screenshots = flag.String("screenshots", "", "a folder to write the tests' screenshots to")

func (b *browser) shoot(name string) {
	b.t.Helper()
	if *screenshots == "" {
		return
	}
	b.do(chromedp.MouseEvent("mouseMoved", 0, 0))
	b.until(`document.getAnimations().every((a) => a.effect.getTiming().iterations === Infinity)`)
	png, err := chromedp.Run(b.ctx, chromedp.CaptureScreenshot())
	require.NoError(b.t, err)
	require.NoError(b.t, os.MkdirAll(*screenshots, 0o750))
	require.NoError(b.t, os.WriteFile(filepath.Join(*screenshots, name+".png"), png, 0o600))
}

// fits requires that nothing on screen reaches past its sides, and that every control has a name.
func (b *browser) fits(shot string) {
	b.t.Helper()
	b.shoot(shot)
	require.Empty(b.t, b.eval(`all('html, body *:not(.unseen *, .author *, .origin *)').filter((e) => {
		const box = e.getBoundingClientRect();
		const scrolls = e.matches('html, .scroller, .list, .panes, dialog') && e.scrollWidth > e.clientWidth;
		return scrolls || box.left < 0 || box.right > 375;
	}).map((e) => e.cloneNode().outerHTML)`), shot)
	require.Empty(b.t, b.eval(`all('button, a, input, select, textarea')
		.filter((e) => !(e.ariaLabel || e.labels?.length || e.textContent.trim())).map((e) => e.outerHTML)`), shot)
}

func TestANarrowScreenShowsOnePaneAtATime(t *testing.T) {
	b := start(t, testkit.Options{})
	b.do(chromedp.EmulateViewport(375, 720))
	b.open("")
	b.sees("#welcome", "Run the demo")
	b.fits("narrow-welcome")

	b.runDemo()
	b.lists("#room, #rooms")
	b.fits("narrow-thread")
	b.click("button", "Close thread")
	b.click("button", "Skip ahead")
	b.sees("#room .facts", "Paused")
	b.fits("narrow-room")

	b.createRoom("null")
	long := strings.Repeat("W", 200)
	b.postAs(long, api.Text(long+" https://shop.example/"+long), b.postAs(long, api.Text(long), ""))
	for _, content := range contents {
		b.postAs("visitor", json.RawMessage(content[0]), "")
	}
	b.click("button", "All rooms")
	b.sees(".room-link", "help")
	b.fits("narrow-rooms")
	b.click("button", "New room")
	b.fits("narrow-dialog")
	b.click("dialog button", "Cancel")

	b.click(".room-link", "help")
	b.sees(roomWords, "inner")
	b.fits("narrow-contents")
	b.click(".summary", "1 reply")
	b.sees(threadWords, "shop.example")
	b.fits("narrow-long")
}
