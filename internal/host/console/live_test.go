package console_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/require"

	"github.com/threadroom/threadroom/api"
	"github.com/threadroom/threadroom/internal/agent"
	"github.com/threadroom/threadroom/internal/testkit"
)

func startWithAgent(t *testing.T) (*browser, dictated) {
	t.Helper()
	model := make(dictated, 8)
	b := start(t, testkit.Options{Models: map[string]agent.Model{api.ProviderOpenAI: model}})
	b.createRoom("null")
	b.attachAgent()
	return b, model
}

// tapSockets gives the page `tap`: its latest socket, the frames that it has sent, and
// those of the type named in tap.holding, which the console does not get until tap.deliver.
func (b *browser) tapSockets() {
	b.t.Helper()
	_, err := chromedp.Call(b.ctx, page.AddScriptToEvaluateOnNewDocument, page.AddScriptToEvaluateOnNewDocumentParams{Source: `
		globalThis.tap = {holding: null, held: [], sent: [], deliver: (frames) => frames.forEach((data) => tap.socket.onmessage({data}))};
		WebSocket = class extends WebSocket {
			constructor(url) {
				super(url);
				tap.socket = this;
				this.addEventListener('message', (e) => {
					if (JSON.parse(e.data).type !== tap.holding) return;
					tap.held.push(e.data);
					e.stopImmediatePropagation();
				});
			}
			send(data) {
				tap.sent.push(data);
				super.send(data);
			}
		};`})
	require.NoError(b.t, err)
}

// withoutPolling breaks the polling of the bus, which would otherwise repair what a test does to the socket.
func (b *browser) withoutPolling() {
	b.t.Helper()
	b.link.loseAnswers("/local/bus")
	b.sees("#outage", "502")
}

func TestAnAnswerStreamsWhereItWasAsked(t *testing.T) {
	b, model := startWithAgent(t)
	root := b.post("root", "")
	b.post("earlier", root)
	b.enter()
	b.click("#room .summary", "1 reply")

	b.click("#thread button", "@advisor")
	b.press("why?" + kb.Enter)
	model <- "Because "
	b.lists("#thread .streaming", "Because ")
	b.lists("#room .streaming")
	b.sees("#room .summary", "advisor is answering")
	b.shoot("streaming")
	model <- "of rain."
	model <- finish
	b.sees("#room .summary", "3 replies")
	b.lists(".answer")
	b.lists(threadWords, "root", "earlier", "@advisor why?", "Because of rain.")

	b.post("@advisor and here?", "")
	model <- "Half an"
	b.lists("#room .streaming", "Half an")
	b.lists("#thread .streaming")
	model <- fail
	b.sees("#room .answer", "No answer was stored: its provider failed.")
	b.lists(roomWords, "root", "@advisor and here?")
}

func TestStreamFramesMayRepeatSwapAndComeLate(t *testing.T) {
	b, model := startWithAgent(t)
	b.tapSockets()
	b.enter()
	b.eval(`tap.holding = 'stream'`)
	b.post("@advisor count", "")
	for i, piece := range []string{"one ", "two ", "three"} {
		model <- piece
		b.until(`tap.held.length > %d`, i)
	}

	b.eval(`tap.deliver([2, 0, 0].map((i) => tap.held[i]))`)
	b.lists(".streaming", "one … three")
	b.eval(`tap.deliver([tap.held[1]])`)
	b.lists(".streaming", "one two three")

	model <- finish
	b.lists(".answer")
	b.eval(`tap.deliver(tap.held)`)
	b.lists(roomWords, "@advisor count", "one two three")
}

func TestEventFramesMayRepeatSwapAndBeMissed(t *testing.T) {
	b := start(t, testkit.Options{})
	b.createRoom("null")
	b.tapSockets()
	b.enter()
	b.withoutPolling()
	b.eval(`tap.holding = 'event'`)

	first := b.post("a", "")
	b.post("b", "")
	b.post("reply", first)
	b.post("c", "")
	b.until(`tap.held.length === 4`)
	b.eval(`tap.deliver([3, 0, 3].map((i) => tap.held[i]))`)
	b.lists(roomWords, "a", "b", "c")
	b.sees("#room .summary", "1 reply")

	// No later frame reveals this one: only a pong can.
	b.Do(http.MethodPatch, "/v1/rooms/help/events/"+first, `{"content":{"body":"edited"}}`).Is(http.StatusOK)
	b.lists(roomWords, "edited", "b", "c")

	b.eval(`(tap.deliver(tap.held), tap.holding = null)`)
	b.post(strings.Repeat("long ", 40_000)+"end", "") // cut short on the socket
	b.sees(roomWords, "long end")
	require.Equal(t, "edited,b,c", b.eval(`all(%q).slice(0, -1).map((e) => e.textContent)`, roomWords))
}

func TestReconnectingAfterARestart(t *testing.T) {
	b := start(t, testkit.Options{})
	b.createRoom("null")
	b.post("before", "")
	b.enter()
	b.sees("#bus", "message.created")
	b.press("unfinished")

	b.link.cut()
	b.Restart()
	b.sees("#connection", "Connecting")
	b.sees("#outage", "502")
	b.post("during", "")
	b.link.leadTo(b.Server.URL())

	b.sees("#connection", "Live")
	b.lists("#outage", "")
	b.lists("#bus code", "message.created")
	b.lists(roomWords, "before", "during")
	b.press(" and finished" + kb.Enter)
	b.lists(roomWords, "before", "during", "unfinished and finished")
}

func TestSendingAgainAfterALostAnswerStoresOneMessage(t *testing.T) {
	b := start(t, testkit.Options{})
	b.createRoom("null")
	b.enter()

	b.link.loseAnswers("/v1/inbound")
	b.press("only once" + kb.Enter)
	b.sees(".unsent", "only once")
	b.link.loseAnswers("")
	b.click(".unsent button", "Send again")
	b.click(roomBox, "Message")
	b.press("next" + kb.Enter)

	b.lists(roomWords, "only once", "next")
	b.lists(".unsent")
	require.Len(t, b.stored(), 2)
}

func TestAMessageTooLargeForASocketGoesOverHTTPOnce(t *testing.T) {
	b := start(t, testkit.Options{})
	b.createRoom("null")
	b.tapSockets()
	b.enter()
	paste := func(size int) {
		b.eval(`document.execCommand('insertText', false, 'x '.repeat(%d / 2))`, size)
		b.press(kb.Enter)
	}

	paste(40 << 10)
	b.sees(roomWords, "x x")
	b.eval(`(tap.closed = tap.socket).onclose(new CloseEvent('close', {code: 1009}))`)
	b.until(`tap.socket !== tap.closed && tap.socket.readyState === WebSocket.OPEN`)

	paste(api.MaxBodyBytes)
	b.sees(".unsent .failure", "over 256 KiB")
	require.Len(t, b.stored(), 1)
	require.Equal(t, `{"action":"ping"}`, b.eval(`[...new Set(tap.sent)]`))
}
