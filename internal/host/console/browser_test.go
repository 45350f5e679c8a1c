package console_test

import (
	"context"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"

	"github.com/threadroom/threadroom/internal/testkit"
)

// timeout bounds each wait. It is only ever used up by a failing test.
const timeout = time.Minute

// browser is a headless Chromium in front of a product of its own. It fails the
// test on an exception, a breach of the content policy or a request to another origin.
type browser struct {
	*testkit.Kit
	link *link

	t      *testing.T
	ctx    context.Context
	mu     sync.Mutex
	faults []string
}

func findChromium(t *testing.T) string {
	t.Helper()
	if testing.Short() {
		t.Skip("it drives a browser: run make test-browser")
	}
	if path := os.Getenv("THREADROOM_TEST_CHROMIUM"); path != "" {
		return path
	}
	for _, name := range []string{"chromium", "chromium-browser", "google-chrome"} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	const advice = "Chromium is not on PATH: install it, or name it in THREADROOM_TEST_CHROMIUM"
	if os.Getenv("CI") == "true" {
		t.Fatal(advice)
	}
	t.Skip(advice)
	return ""
}

// start makes the test a parallel one, since it mostly waits for the page's polls.
func start(t *testing.T, opts testkit.Options) *browser {
	t.Helper()
	t.Parallel()
	// The allocator makes a fresh profile, and removes it afterwards.
	flags := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(findChromium(t)), chromedp.DisableGPU, chromedp.NoFirstRun,
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), chromedp.Flag("lang", "en-US"),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-background-networking", true),
		chromedp.Flag("disable-component-update", true), chromedp.Flag("disable-sync", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
		// A busy machine starts Chromium late, and paints late. Keys that come before a first paint would be dropped.
		chromedp.WSURLReadTimeout(timeout), chromedp.Flag("allow-pre-commit-input", true),
	)
	b := &browser{Kit: testkit.Start(t, opts), t: t}
	b.link = newLink(t, b.Server.URL())

	allocator, stopChromium := chromedp.NewExecAllocator(context.WithoutCancel(t.Context()), flags...)
	ctx, closeTab := chromedp.NewContext(allocator)
	b.ctx = ctx
	t.Cleanup(func() {
		closeTab()
		stopChromium()
		b.mu.Lock()
		defer b.mu.Unlock()
		require.Empty(t, b.faults)
	})
	require.NoError(t, chromedp.Listen(ctx, b.watch))
	b.do(chromedp.EmulateViewport(1280, 760))
	b.prefer("light")
	// Tabbing past the last control would otherwise blur the page, and silence its focus events.
	_, err := chromedp.Call(ctx, emulation.SetFocusEmulationEnabled, emulation.SetFocusEmulationEnabledParams{Enabled: true})
	require.NoError(t, err)
	return b
}

func (b *browser) watch(event any) {
	b.mu.Lock()
	defer b.mu.Unlock()
	requested := func(address string) {
		if u, err := url.Parse(address); err != nil || u.Host != b.link.Listener.Addr().String() {
			b.faults = append(b.faults, "request for "+address)
		}
	}
	switch event := event.(type) {
	case *network.EventRequestWillBeSent:
		requested(event.Request.URL)
	case *network.EventWebSocketCreated:
		requested(event.URL)
	case *runtime.EventExceptionThrown:
		b.faults = append(b.faults, event.ExceptionDetails.Exception.Description)
	case *log.EventEntryAdded:
		if event.Entry.Source == log.EntrySourceSecurity {
			b.faults = append(b.faults, event.Entry.Text)
		}
	}
}

func (b *browser) do(actions ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, timeout)
	defer cancel()
	require.NoError(b.t, chromedp.Do(ctx, actions...))
}

// open loads the console at an address such as "#room=a".
func (b *browser) open(fragment string) {
	b.t.Helper()
	b.do(chromedp.Navigate(b.link.URL + "/" + fragment))
}

func (b *browser) prefer(colorScheme string) {
	b.t.Helper()
	features := []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: colorScheme}}
	_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: features})
	require.NoError(b.t, err)
}

// eval runs JavaScript in which all(selector) gives the matching elements that are on screen.
func (b *browser) eval(format string, args ...any) string {
	b.t.Helper()
	script := `{ const all = (s) => [...document.querySelectorAll(s)].filter((e) => e.checkVisibility()); String(` + fmt.Sprintf(format, args...) + `) }`
	result, err := chromedp.Run(b.ctx, chromedp.Evaluate[string](script))
	require.NoError(b.t, err)
	return result
}

// until waits for an expression of eval to be true.
func (b *browser) until(format string, args ...any) {
	b.t.Helper()
	tick := time.NewTicker(25 * time.Millisecond)
	defer tick.Stop()
	for deadline := time.Now().Add(timeout); b.eval("Boolean("+format+")", args...) != "true"; <-tick.C {
		if time.Now().After(deadline) {
			b.t.Fatalf("never true: %s\nfocus: %s\npage:\n%s", fmt.Sprintf(format, args...),
				b.eval("document.activeElement.cloneNode().outerHTML"), b.eval("document.body.innerText"))
		}
	}
}

// sees waits for an element that contains the text.
func (b *browser) sees(selector, text string) {
	b.t.Helper()
	b.until(`all(%q).some((e) => e.textContent.includes(%q))`, selector, text)
}

// lists waits until the matching elements hold exactly these texts, in order.
func (b *browser) lists(selector string, texts ...string) {
	b.t.Helper()
	b.until(`all(%q).length === %d && all(%[1]q).map((e) => e.textContent).join('|') === %[3]q`, selector, len(texts), strings.Join(texts, "|"))
}

func (b *browser) focusIsOn(selector string) {
	b.t.Helper()
	b.until(`document.activeElement.matches(%q)`, selector)
}
