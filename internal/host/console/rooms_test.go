package console_test

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/require"

	"github.com/threadroom/threadroom/api"
	"github.com/threadroom/threadroom/internal/testkit"
)

func (b *browser) runDemo() {
	b.t.Helper()
	b.click("#demo", "Run the demo")
	b.lists("#thread .entry .author", "Customer", "Support", "Support", "echo")
	b.lists(".streaming")
}

func TestTheDemoShowsAThreadAnAgentAndTimers(t *testing.T) {
	b := start(t, testkit.Options{})
	b.tapSockets()
	b.open("")
	b.sees("#welcome", "Run the demo")
	b.shoot("welcome")
	b.eval(`tap.holding = 'stream'`)
	b.runDemo()
	b.until(`tap.held.some((frame) => JSON.parse(frame).seq === 0)`)
	b.lists("#room .summary strong", "3 replies", "1 reply")
	b.lists("#room .author", "Customer", "Customer", "Support")
	b.sees("#bus", "agent.requested")

	b.Do(http.MethodPost, "/v1/rooms", `{"room_id":"order-1017","timers":{"inactive_after_seconds":300}}`).Is(http.StatusCreated)
	b.Do(http.MethodPost, "/v1/rooms", `{"room_id":"team-chat"}`).Is(http.StatusCreated)
	b.lists("#countdown", "Pauses in 0:20")
	b.click("button", "Skip ahead")
	b.sees(".system", "Paused after 20 s idle")
	b.sees("#bus .hook", "room.paused")
	b.sees(".guide", "the room paused")
	b.lists("#countdown", "Closes in 0:39")
	b.lists("#rooms h3", "Active2", "Paused1")
	b.shoot("console")
	b.prefer("dark")
	b.until(`getComputedStyle(document.body).backgroundColor === 'rgb(22, 25, 28)'`)
	b.shoot("dark")

	b.click("button", "Skip ahead")
	b.sees(".system", "Closed after 1 min idle")
	b.click("#bus label", "Hooks only")
	b.lists("#bus code", "room.closed", "room.paused")
	b.sees(`#rooms [data-status="closed"]`, "Demo")
	b.shoot("closed")
}

func TestTheCountdownFollowsAManualClock(t *testing.T) {
	b := start(t, testkit.Options{})
	b.Advance(400 * 24 * time.Hour)
	b.createRoom(`{"closed_after_seconds":300,"warn_before_close_seconds":200}`)
	b.enter()
	b.lists("#countdown", "Closes in 5:00")

	b.Advance(45 * time.Second)
	b.lists("#countdown", "Closes in 4:15")
	b.click("#clock button", "+1 min")
	b.lists("#countdown", "Closes in 3:15")
	b.sees(".system", "unless someone writes")
	b.sees("#bus .hook", "room.closing_soon")

	b.post("still here", "")
	b.lists("#countdown", "Closes in 5:00")
	b.Do(http.MethodPut, "/v1/rooms/help/timers", `{"inactive_after_seconds":5400}`).Is(http.StatusOK)
	b.lists("#countdown", "Pauses in 1 h 30 min")
}

func TestTheCountdownRunsOnARealClock(t *testing.T) {
	b := start(t, testkit.Options{RealClock: true})
	b.createRoom(`{"inactive_after_seconds":1800}`)
	b.enter()
	b.sees("#countdown", "Pauses in 2")
	b.until(`all('#countdown')[0].textContent !== %q`, b.eval(`all('#countdown')[0].textContent`))
	b.lists("#clock, .skip")

	b.Do(http.MethodPatch, "/v1/rooms/help/timers", `{"inactive_after_seconds":0}`).Is(http.StatusOK)
	b.sees("#bus .hook", "room.paused")
	b.sees("#room .facts", "Paused")
}

func TestARoomFromCreationToErasure(t *testing.T) {
	b := start(t, testkit.Options{})
	b.open("")
	b.click("button", "New room")
	b.press("help")
	retype := func(name, text string) {
		b.tabTo("dialog [name=" + name + "]") // which selects its text
		b.press(text + kb.Enter)
	}
	retype("inactive_after_seconds", "soon")
	b.sees("dialog .failure", "“Pause after” needs a duration")
	b.shoot("dialog")
	b.press(kb.Tab)
	retype("inactive_after_seconds", " 1M 30 secs")
	b.lists("#countdown", "Pauses in 1:30")
	b.click("button", "Idle timers")
	retype("closed_after_seconds", "1.5 Hours")
	b.sees(".rules", "pause at 1 min 30 s, close at 1 h 30 min")
	var room api.Room
	b.Do(http.MethodGet, "/v1/rooms/help", "").Decode(http.StatusOK, &room)
	require.Equal(t, api.Seconds(5400), room.Timers.ClosedAfterSeconds)

	b.click(roomBox, "Message")
	b.press("hello" + kb.Enter)
	b.lists(roomWords, "hello")
	b.click("button", "Skip ahead")
	b.click("#room button", "Resume")
	b.sees(".system", "Resumed")
	for _, step := range [][2]string{{"Close", "closed"}, {"Archive", "archived"}} {
		b.click("#room .controls button", step[0])
		b.click("dialog button", step[0]+" room")
		b.sees(`#rooms [data-status="`+step[1]+`"]`, "help")
		b.lists("dialog")
	}

	// With no socket to be had, the room is read over HTTP, and still follows changes.
	b.do(chromedp.Reload())
	b.lists(roomWords, "hello")
	b.Do(http.MethodDelete, "/v1/rooms/help/events/"+b.stored()[0].ID, "").Is(http.StatusOK)
	b.lists(roomWords)
	b.Do(http.MethodDelete, "/v1/rooms/help", "").Is(http.StatusAccepted)
	b.lists(".entry, .room-link")
}

func TestLongRoomListsComeInPages(t *testing.T) {
	b := start(t, testkit.Options{})
	for i := range 23 {
		b.Do(http.MethodPost, "/v1/rooms", fmt.Sprintf(`{"room_id":"r%d"}`, i)).Is(http.StatusCreated)
	}
	b.open("")
	b.lists("#rooms h3", "Active20+")
	b.click("button", "More active rooms")
	b.lists("#rooms h3", "Active23")

	b.tabTo(`[data-room="r7"]`)
	b.Do(http.MethodPost, "/v1/rooms/r7/close", "").Is(http.StatusOK)
	b.lists("#rooms h3", "Active22", "Closed1")
	b.focusIsOn(`[data-room="r7"]`)
}

func TestWatchingARoomLeavesRoutingAlone(t *testing.T) {
	b := start(t, testkit.Options{})
	b.createRoom("null")
	b.enter()
	b.press("hello" + kb.Enter)
	b.lists(roomWords, "hello")

	var page api.BindingPage
	b.Do(http.MethodGet, "/v1/rooms/help/channels", "").Decode(http.StatusOK, &page)
	require.Len(t, page.Bindings, 2)
	for _, binding := range page.Bindings {
		require.Equal(t, "threadroom-console", binding.ChannelID)
	}
}

func TestTokenAndTenant(t *testing.T) {
	b := start(t, testkit.Options{Token: "open-sesame"})
	b.createRoom("null")
	b.post("for the default tenant", "")
	b.Do(http.MethodPost, "/v1/rooms", `{"room_id":"theirs"}`, "X-Organization-Id: acme").Is(http.StatusCreated)

	b.open("#room=help")
	b.focusIsOn("dialog [name=token]")
	b.press("wrong" + kb.Enter)
	b.sees("dialog", "refused that token")
	b.press(" open-sesame " + kb.Enter)
	b.lists(roomWords, "for the default tenant")
	b.sees("#connection", "Live")

	b.click("#tenant", "default")
	b.press("no spaces" + kb.Enter)
	b.sees("dialog .failure", "rganization")
	b.press(kb.Escape)
	b.click("#tenant", "default")
	b.press("acme" + kb.Enter)
	b.lists(".room-link", "theirs")
	b.lists("#bus small", "theirs")
	b.lists(".entry")
}

func TestAMalformedIDInTheAddressIsRefusedByName(t *testing.T) {
	b := start(t, testkit.Options{})
	b.createRoom("null")
	for _, c := range []struct{ fragment, pane, refusal string }{
		{"#room=help%3F", "#room", `room_id "help?" is no id`},
		{"#room=..", "#room", `room_id ".." is no id`},
		{"#room=help&thread=..", "#thread", `event_id ".." is no id`},
		{"#room=help&thread=e%2Fx", "#thread", `event_id "e/x" is no id`},
	} {
		b.open("")
		b.eval(`location.hash = %q`, c.fragment)
		b.sees(c.pane+" .empty", c.refusal)
	}
}
