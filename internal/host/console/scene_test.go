package console_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/stretchr/testify/require"

	"github.com/threadroom/threadroom/api"
	"github.com/threadroom/threadroom/internal/agent"
)

const (
	roomWords   = "#room .message .words"
	threadWords = "#thread .message .words"
	roomBox     = "#room .composer textarea"
	threadBox   = "#thread .composer textarea"
)

func entry(pane, id string) string { return fmt.Sprintf("#%s [data-id=%q]", pane, id) }

// createRoom makes the room "help" with these timers, and the channel "chat" that post uses.
func (b *browser) createRoom(timers string) {
	b.t.Helper()
	b.Do(http.MethodPut, "/v1/channels/chat", `{"type":"slack"}`).Is(http.StatusOK)
	b.Do(http.MethodPost, "/v1/rooms", `{"room_id":"help","timers":`+timers+`}`).Is(http.StatusCreated)
}

// enter opens the room "help", and waits for its socket.
func (b *browser) enter() {
	b.t.Helper()
	b.open("#room=help")
	b.sees("#connection", "Live")
	b.focusIsOn(roomBox)
}

// post sends text from outside the console, under a root unless that is "", and returns its id.
func (b *browser) post(text, root string) string {
	b.t.Helper()
	return b.postAs("visitor", api.Text(text), root)
}

func (b *browser) postAs(sender string, content any, root string) string {
	b.t.Helper()
	body, err := json.Marshal(map[string]any{"channel_id": "chat", "room_id": "help", "sender_id": sender, "content": content, "parent_event_id": root})
	require.NoError(b.t, err)
	var sent api.Sent
	b.Do(http.MethodPost, "/v1/inbound", string(body)).Decode(http.StatusCreated, &sent)
	return sent.Event.ID
}

func (b *browser) stored() []api.Event {
	b.t.Helper()
	var page api.EventPage
	b.Do(http.MethodGet, "/v1/rooms/help/events", "").Decode(http.StatusOK, &page)
	return page.Events
}

// dictated is a model that streams what the test sends it, until it is sent finish or fail.
type dictated chan string

const finish, fail = "(finish)", "(fail)"

func (d dictated) Answer(ctx context.Context, _ agent.Prompt, emit func(string)) (string, error) {
	var answer strings.Builder
	for {
		select {
		case <-ctx.Done():
			return "", ctx.Err()
		case piece := <-d:
			switch piece {
			case finish:
				return answer.String(), nil
			case fail:
				return "", errors.New("the provider hung up")
			}
			emit(piece)
			answer.WriteString(piece)
		}
	}
}

// attachAgent attaches "advisor", a streaming agent of the provider openai.
func (b *browser) attachAgent() {
	b.t.Helper()
	b.Do(http.MethodPut, "/v1/channels/advisor", `{"type":"ai","agent":{"provider":"openai","model":"m","stream":true}}`).Is(http.StatusOK)
	b.Do(http.MethodPost, "/v1/rooms/help/channels", `{"channel_id":"advisor"}`).Is(http.StatusOK)
}
