package e2e_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/threadroom/threadroom/api"
)

const hello = `{"action":"send","content":{"body":"hello"}}`

func TestASocketSendsNoTemplateAndOnlyWebURLs(t *testing.T) {
	p := start(t)
	p.newRoom("r")
	ann := p.Join("r", "web", "ann")
	var own api.Sent
	ann.Call(hello).Decode(201, &own)
	for content, field := range map[string]string{
		`{"type":"Template","template_id":"refund"}`:                                        "content.type",
		`{"type":"media","url":"javascript:alert(1)","mime_type":"image/png"}`:              "content.url",
		`{"type":"audio","url":" https://example.com/a"}`:                                   "content.url",
		`{"type":"video","url":"https://example.com/v","thumbnail_url":"data:text/html,"}`:  "content.thumbnail_url",
		`{"type":"rich","body":"b","buttons":[{"title":"Go","url":"javascript://%0a1"}]}`:   "content.buttons",
		`{"type":"rich","body":"b","cards":[{"items":[{"imageURLs":["file:///etc"]}]}]}`:    "content.cards",
		`{"type":"composite","parts":[{"body":"b"},{"type":"template","template_id":"t"}]}`: "content.parts[1].type",
	} {
		require.Contains(t, ann.Call(`{"action":"send","content":`+content+`}`).Problem(422, api.InvalidRequest), field)
		ann.Call(`{"action":"edit","event_id":"`+own.Event.ID+`","content":`+content+`}`).Problem(422, api.InvalidRequest)
		p.Do("POST", "/v1/rooms/r/events", `{"channel_id":"web","content":`+content+`}`).Is(201)
	}
	ann.Call(`{"action":"send","content":{"type":"rich","body":"mailto:a@b","buttons":[{"title":"url: x","url":"HTTPS://example.com"}]}}`).Decode(201, &own)
}

func TestAParticipantsSocketWritesAreLimitedOverAllTheirSockets(t *testing.T) {
	p := start(t)
	p.putChannel("web", api.ChannelSpec{Type: "websocket", MaxWritesPerMinute: whole(3)})
	r := p.newRoom("r")
	p.newRoom("other")
	ann, elsewhere := p.Join("r", "web", "ann"), p.Join("other", "web", "ann")
	const keyedHello = `{"action":"send","content":{"body":"hello"},"idempotency_key":"k"}`
	var sent api.Sent
	ann.Call(keyedHello).Decode(201, &sent)
	edit, remove := `{"action":"edit","event_id":"`+sent.Event.ID+`","content":{"body":"hi"}}`, `{"action":"delete","event_id":"`+sent.Event.ID+`"}`
	ann.Call(edit).Decode(200, new(api.Event))
	elsewhere.Call(hello).Decode(201, &sent)

	for _, frame := range []string{hello, edit, remove} {
		require.Contains(t, ann.Call(frame).Problem(429, api.RateLimited), "max_writes_per_minute")
	}
	ann.Call(keyedHello).Decode(200, &sent)
	ann.Call(`{"action":"history"}`).Decode(200, new(api.EventPage))
	p.Join("r", "web", "bob").Call(hello).Decode(201, &sent)
	r.say("ann", "the backend is not held")

	p.Advance(time.Minute - tick)
	ann.Call(hello).Problem(429, api.RateLimited)
	p.Advance(tick)
	ann.Call(remove).Decode(200, new(api.Event))

	p.putChannel("web", api.ChannelSpec{Type: "websocket", MaxWritesPerMinute: whole(0)})
	for range 5 {
		ann.Call(hello).Decode(201, &sent)
	}
	p.refused(api.InvalidRequest)(p.api.PutChannel(p.ctx, "web", api.ChannelSpec{Type: "websocket", MaxWritesPerMinute: whole(-1)}))
}
