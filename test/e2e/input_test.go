package e2e_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/threadroom/threadroom/api"
)

// A mistake is a request, and what its refusal must name. In a call, EVENT
// stands for a message of room r.
type mistake struct{ call, body, names string }

// refusesAll requires that each mistake gets the problem, and writes nothing.
func refusesAll(t *testing.T, status int, code api.Code, mistakes []mistake) {
	p := start(t)
	p.channel("sms", "sms")
	p.channel("mail", "email")
	event := p.timedRoom("r", closeAfter(60)).say("ann", "hello")
	p.writesNothing(func() {
		for _, m := range mistakes {
			method, path, _ := strings.Cut(strings.ReplaceAll(m.call, "EVENT", event.ID), " ")
			if response := p.Do(method, path, m.body); assert.Equal(t, status, response.Status, "%s %.200s: %.300s", m.call, m.body, response.Body) {
				detail := response.Problem(status, code)
				assert.Contains(t, detail, m.names, "%s %.200s", m.call, m.body)
				assert.Less(t, len(detail), 1000, "a refusal does not echo its input at length")
			}
		}
	})
}

// inboundWith returns a routed message from a new sender, with more fields.
func inboundWith(fields, names string) mistake {
	return mistake{"POST /v1/inbound", `{"channel_id": "web", "sender_id": "new", "content": {"body": "hi"}, ` + fields + `}`, names}
}

func TestABodyThatIsNotJSONIsRefused(t *testing.T) {
	refusesAll(t, 400, api.InvalidRequest, []mistake{
		{"POST /v1/rooms", `{"room_id": "new"`, "JSON"},
		{"POST /v1/rooms", `room_id=new`, "JSON"},
		{"POST /v1/rooms", `{'room_id': 'new'}`, "JSON"},
		{"POST /v1/rooms", `{"room_id": "new",}`, "JSON"},
		{"POST /v1/rooms", `{"room_id": "new"} {}`, "JSON"},
		{"POST /v1/rooms", "{\"metadata\": {\"a\": \"\xff\"}}", "UTF-8"},
		{"POST /v1/rooms/r/close", `now`, "JSON"},
	})
}

func TestHalfAnEmojiIsStoredAsTheReplacementCharacter(t *testing.T) {
	p := start(t)
	r := p.newRoom("r")
	var sent api.Sent
	p.Do("POST", "/v1/rooms/r/events", `{"channel_id": "web", "idempotency_key": "k", "metadata": {"\udc00": 1}, "raw_payload": ["\ud83d"],
		"content": {"type": "rich", "body": "cut \ud83d", "buttons": [{"text": "\ud83d"}]}}`).Decode(201, &sent)
	stored := r.event(sent.Event.ID)
	require.Equal(t, "cut \ufffd", stored.Content.Text())
	require.Equal(t, "[{\"text\":\"\ufffd\"}]", string(stored.Content.Buttons))
	require.Equal(t, "{\"\ufffd\":1}", string(stored.Metadata))
	require.Equal(t, "[\"\ufffd\"]", string(stored.Source.RawPayload))
}

func TestAnUnknownFieldOrParameterIsRefusedByName(t *testing.T) {
	refusesAll(t, 422, api.InvalidRequest, []mistake{
		inboundWith(`"parent_id": "x"`, "parent_id"),
		inboundWith(`"Parent_Event_ID": "x"`, "Parent_Event_ID"),
		inboundWith(`"trigger_event_id": "x"`, "trigger_event_id"),
		{"POST /v1/rooms/r/events", `{"channel_id": "web", "content": {"body": "hi"}, "room_id": "r"}`, "room_id"},
		{"POST /v1/rooms/r/events/batch", `{"events": [{"channel_id": "web", "content": {"body": "hi"}, "parent_id": "x"}]}`, "parent_id"},
		{"PATCH /v1/rooms/r/events/EVENT", `{"content": {"body": "hi"}, "parent_event_id": "x"}`, "parent_event_id"},
		{"POST /v1/rooms", `{"id": "new"}`, "id"},
		{"POST /v1/rooms", `{"timers": {"close_after_seconds": 1}}`, "close_after_seconds"},
		{"PATCH /v1/rooms/r", `{"status": "active"}`, "status"},
		{"PATCH /v1/rooms/r/timers", `{"close_after": null}`, "close_after"},
		{"POST /v1/rooms/r/close", `{"reason": "done"}`, "reason"},
		{"POST /v1/rooms/r/resume", `{"keep_clock": true}`, "keep_clock"},
		{"PUT /v1/channels/new", `{"type": "ai", "agent": {"provider": "openai", "model": "m", "api_key": "k"}}`, "api_key"},
		{"PUT /v1/channels/new", `{"type": "ai", "agent": {"provider": "openai", "model": "m", "base_url": "x"}}`, "base_url"},
		{"GET /v1/rooms/r/events?parent_id=x", "", "parent_id"},
		{"GET /v1/rooms/r?verbose=1", "", "verbose"},
		{"GET /v1/rooms?offset=1", "", "offset"},
		{"POST /v1/rooms/r/close?force=true", "", "force"},
		{"DELETE /v1/rooms/r/channels/web?participant=ann", "", "participant"},
	})
}

func TestABadMessageIsRefused(t *testing.T) {
	mistakes := []mistake{
		{"POST /v1/inbound", ``, "required"},
		{"POST /v1/inbound", `[]`, "object"},
		{"POST /v1/inbound", `{"sender_id": "new", "content": {"body": "hi"}}`, "channel_id"},
		{"POST /v1/inbound", `{"channel_id": "web", "content": {"body": "hi"}}`, "sender_id"},
		{"POST /v1/inbound", `{"channel_id": "web", "sender_id": "", "content": {"body": "hi"}}`, "sender_id"},
		{"POST /v1/inbound", `{"channel_id": "web", "sender_id": 12025550143, "content": {"body": "hi"}}`, "sender_id"},
		{"POST /v1/inbound", `{"channel_id": "web", "sender_id": "x` + strings.Repeat("é", 128) + `", "content": {"body": "hi"}}`, "sender_id"},
		{"POST /v1/rooms/r/events/batch", `{"events": []}`, "events"},
		inboundWith(`"room_id": ""`, "room_id"),
		inboundWith(`"room_id": "a b"`, "room_id"),
		inboundWith(`"parent_event_id": 7`, "parent_event_id"),
		inboundWith(`"idempotency_key": "`+strings.Repeat("k", 257)+`"`, "idempotency_key"),
		inboundWith(`"metadata": []`, "metadata"),
		inboundWith(`"addressed_to": "bot"`, "addressed_to"),
		inboundWith(`"also_send_to_room": "yes"`, "also_send_to_room"),
		inboundWith(`"raw_payload": `+strings.Repeat("[", 32)+strings.Repeat("]", 32), "32"),
	}
	for content, names := range map[string]string{
		`null`:                              "content",
		`"hi"`:                              "content",
		`{}`:                                "body",
		`{"body": 1}`:                       "body",
		`{"text": "hi"}`:                    "text",
		`{"body": "hi", "url": "x"}`:        "url",
		`{"body": "hi", "code": "x"}`:       "code",
		`{"type": "sticker", "body": "hi"}`: "sticker",
		`{"type": "system", "code": "room_closed", "body": "hi"}`: "system",
		`{"type": "delete", "target_event_id": "x"}`:              "delete",
		`{"type": "media", "url": "x"}`:                           "mime_type",
		`{"type": "audio"}`:                                       "url",
		`{"type": "location", "latitude": 1}`:                     "longitude",
		`{"type": "location", "latitude": 91, "longitude": 0}`:    "latitude",
		`{"type": "template"}`:                                    "template_id",
		`{"type": "composite", "parts": [{"type": "system"}]}`:    "parts[0]",
		composite(6): "5",
	} {
		mistakes = append(mistakes,
			mistake{"POST /v1/inbound", `{"channel_id": "web", "sender_id": "new", "content": ` + content + `}`, names},
			mistake{"PATCH /v1/rooms/r/events/EVENT", `{"content": ` + content + `}`, names})
	}
	refusesAll(t, 422, api.InvalidRequest, mistakes)
}

func TestALongListIsRefusedWithItsLimit(t *testing.T) {
	list := func(entry string) string { return "[" + strings.Repeat(entry+",", 80_000) + entry + "]" }
	content := `"content": {"type": "composite", "parts": ` + list("{}") + `}`
	refusesAll(t, 422, api.InvalidRequest, []mistake{
		{"POST /v1/inbound", `{` + content + `}`, "content.parts has too many entries: give at most 1000"},
		{"POST /v1/rooms/r/events", `{` + content + `}`, "content.parts has too many entries: give at most 1000"},
		{"PATCH /v1/rooms/r/events/EVENT", `{` + content + `}`, "content.parts has too many entries: give at most 1000"},
		{"POST /v1/rooms/r/events/batch", `{"events": [{` + content + `}]}`, "events[0].content.parts has too many entries: give at most 1000"},
		{"POST /v1/rooms/r/events/batch", `{"events": ` + list("{}") + `}`, "events has too many entries: give at most 25"},
		inboundWith(`"addressed_to": `+list(`""`), "addressed_to has too many entries: give at most 64"),
		{"PUT /v1/channels/new", `{"type": "sms", "default_agents": ` + list(`""`) + `}`, "default_agents has too many entries: give at most 64"},
		{"GET /v1/rooms/r/thread-summaries?root_ids=" + strings.Repeat("e,", 1000), "", "root_ids has too many entries: give at most 100"},
	})
}

func TestBadTimersAreRefusedWhereverTheyAreGiven(t *testing.T) {
	var mistakes []mistake
	for field, values := range map[string][]string{
		"inactive_after_seconds":    {`-1`, `1.5`, `"60"`},
		"closed_after_seconds":      {`400000000`, `1e30`, `true`},
		"warn_before_close_seconds": {`-1`},
		"resume_on_message":         {`"yes"`},
		"reset_by":                  {`"outbound"`},
		"last_activity_at":          {`"2020-01-01T00:00:00"`, `"2020-01-01"`, `1577836800`, `"2199-01-01T00:00:00Z"`},
	} {
		for _, value := range values {
			timers := `{"` + field + `": ` + value + `}`
			mistakes = append(mistakes,
				mistake{"PUT /v1/rooms/r/timers", timers, field},
				mistake{"PATCH /v1/rooms/r/timers", timers, field},
				mistake{"POST /v1/rooms", `{"timers": ` + timers + `}`, field},
				mistake{"PUT /v1/channels/new", `{"type": "sms", "default_timers": ` + timers + `}`, field})
		}
	}
	refusesAll(t, 422, api.InvalidRequest, mistakes)
}

func TestABadRoomChannelOrBindingIsRefused(t *testing.T) {
	refusesAll(t, 422, api.InvalidRequest, []mistake{
		{"POST /v1/rooms", `{"room_id": ""}`, "room_id"},
		{"POST /v1/rooms", `{"room_id": "-new"}`, "room_id"},
		{"POST /v1/rooms", `{"room_id": "a#b"}`, "room_id"},
		{"POST /v1/rooms", `{"room_id": "café"}`, "room_id"},
		{"POST /v1/rooms", `{"room_id": "new\n"}`, "room_id"},
		{"POST /v1/rooms", `{"room_id": "` + strings.Repeat("x", 129) + `"}`, "room_id"},
		{"POST /v1/rooms", `{"room_id": "` + strings.Repeat("x", 100_000) + `"}`, "room_id"},
		{"PATCH /v1/rooms/r", `{"metadata": "text"}`, "metadata"},
		{"PUT /v1/channels/a%20b", `{"type": "sms"}`, "channel_id"},
		{"PUT /v1/channels/new", `{}`, "type"},
		{"PUT /v1/channels/new", `{"type": "system"}`, "system"},
		{"PUT /v1/channels/new", `{"type": "two words"}`, "type"},
		{"PUT /v1/channels/new", `{"type": "sms", "agent": {"provider": "echo"}}`, "agent"},
		{"PUT /v1/channels/new", `{"type": "ai", "agent": {}}`, "provider"},
		{"PUT /v1/channels/new", `{"type": "ai", "agent": {"provider": "oracle"}}`, "provider"},
		{"PUT /v1/channels/new", `{"type": "ai", "agent": {"provider": "bedrock"}}`, "model"},
		{"PUT /v1/channels/new", `{"type": "ai", "agent": {"provider": "echo", "respond_to": "some"}}`, "respond_to"},
		{"PUT /v1/channels/new", `{"type": "ai", "agent": {"provider": "echo", "max_tokens": 0}}`, "max_tokens"},
		{"PUT /v1/channels/new", `{"type": "ai", "agent": {"provider": "echo", "max_answers_per_hour": -1}}`, "max_answers_per_hour"},
		{"POST /v1/rooms/r/channels", `{"channel_id": "web"}`, "participant_id"},
		{"POST /v1/rooms/r/channels", `{"channel_id": "web", "group": false}`, "group"},
		{"POST /v1/rooms/r/channels", `{"channel_id": "web", "participant_id": "bob", "group": true}`, "group"},
		{"POST /v1/rooms/r/channels", `{"channel_id": "web", "participant_id": ""}`, "participant_id"},
		{"POST /v1/rooms/r/channels", `{"channel_id": "sms", "group": true}`, "group"},
		{"POST /v1/rooms/r/channels", `{"channel_id": "mail", "group": true}`, "group"},
		{"POST /v1/rooms/r/live-tickets", `{"channel_id": "web"}`, "participant_id"},
	})
}

func TestABadParameterIsRefused(t *testing.T) {
	refusesAll(t, 422, api.InvalidRequest, []mistake{
		{"GET /v1/rooms/r/events?top_level_only=true&parent_event_id=EVENT", "", "top_level_only"},
		{"GET /v1/rooms/r/events?top_level_only=maybe", "", "top_level_only"},
		{"GET /v1/rooms/r/events?limit=0", "", "limit"},
		{"GET /v1/rooms/r/events?limit=201", "", "limit"},
		{"GET /v1/rooms/r/events?limit=1&limit=2", "", "limit"},
		{"GET /v1/rooms/r/events?order=newest", "", "order"},
		{"GET /v1/rooms/r/events?after_index=first", "", "after_index"},
		{"GET /v1/rooms/r/events?before_index=1.5", "", "before_index"},
		{"GET /v1/rooms/r/thread-summaries", "", "root_ids"},
		{"GET /v1/rooms/r/thread-summaries?root_ids=" + strings.Join(numbered("e", 101), ","), "", "root_ids"},
		{"GET /v1/rooms?status=open", "", "status"},
		{"GET /v1/rooms?participant_id=ann", "", "channel_id"},
		{"GET /v1/rooms?channel_id=web", "", "participant_id"},
		{"GET /v1/rooms?cursor=nonsense", "", "cursor"},
		{"GET /v1/channels?cursor=nonsense", "", "cursor"},
		{"GET /v1/rooms/r/channels?cursor=nonsense", "", "cursor"},
		{"GET /v1/rooms/r/threads?cursor=nonsense", "", "cursor"},
		{"DELETE /v1/rooms/r?force=please", "", "force"},
		{"DELETE /v1/rooms/r/channels/web?participant_id=", "", "participant_id"},
	})
}

func TestWhatIsTooLargeIsRefused(t *testing.T) {
	metadata := `{"metadata": {"a":"` + strings.Repeat("x", 16<<10-7) + `"}}`
	refusesAll(t, 413, api.TooLarge, []mistake{
		{"POST /v1/rooms", metadata, "metadata"},
		{"PATCH /v1/rooms/r", metadata, "metadata"},
		{"POST /v1/rooms", "{}" + strings.Repeat(" ", 256<<10-1), "body"},
		inboundWith(`"raw_payload": "`+strings.Repeat("x", 256<<10)+`"`, "body"),
	})
}

func TestAnUnknownChannelIsNamed(t *testing.T) {
	refusesAll(t, 404, api.ChannelNotFound, []mistake{
		{"GET /v1/channels/fax", "", "fax"},
		{"DELETE /v1/channels/fax", "", "fax"},
		{"POST /v1/inbound", `{"channel_id": "fax", "sender_id": "new", "content": {"body": "hi"}}`, "fax"},
		{"POST /v1/rooms/r/events", `{"channel_id": "fax", "content": {"body": "hi"}}`, "fax"},
		{"POST /v1/rooms/r/channels", `{"channel_id": "fax", "participant_id": "new"}`, "fax"},
		{"POST /v1/rooms/r/live-tickets", `{"channel_id": "fax", "participant_id": "new"}`, "fax"},
	})
}

func TestAnUnknownPathOrBindingIsNamed(t *testing.T) {
	refusesAll(t, 404, api.NotFound, []mistake{
		{"GET /v1/room", "", "/v1/room"},
		{"DELETE /v1/rooms/r/channels/web?participant_id=bob", "", "bob"},
		{"DELETE /v1/rooms/r/channels/web", "", "participant_id"},
	})
}

func TestABadHeaderIsRefused(t *testing.T) {
	p := start(t)
	p.writesNothing(func() {
		for _, header := range []string{"X-Organization-Id: a b", "X-Organization-Id: a#b", "X-Organization-Id:", "Idempotency-Key: other"} {
			name, _, _ := strings.Cut(header, ":")
			response := p.Do("POST", "/v1/inbound", inboundWith(`"idempotency_key": "k"`, "").body, header)
			require.Contains(t, response.Problem(422, api.InvalidRequest), name)
		}
	})
}

// isMissing requires that every call on a room finds none, and writes nothing.
// The event is one that the room has, or had, for somebody.
func (r room) isMissing(event api.Event) {
	r.t.Helper()
	c, ctx, missing := r.api, r.ctx, r.refused(api.RoomNotFound)
	r.writesNothing(func() {
		missing(c.Room(ctx, r.id))
		missing(c.PatchRoom(ctx, r.id, api.RoomPatch{Metadata: []byte(`{"a": 1}`)}))
		missing(c.SetTimers(ctx, r.id, closeAfter(1)))
		missing(c.PatchTimers(ctx, r.id, api.TimersPatch{}))
		missing(c.CheckTimers(ctx, r.id))
		missing(c.ResumeRoom(ctx, r.id, api.Resume{}))
		missing(c.CloseRoom(ctx, r.id))
		missing(c.ArchiveRoom(ctx, r.id))
		missing(nil, c.DeleteRoom(ctx, r.id, true))
		missing(c.Attach(ctx, r.id, api.Attachment{ChannelID: "web", Group: true}))
		missing(nil, c.Detach(ctx, r.id, "web", "ann"))
		missing(c.Bindings(ctx, r.id, api.PageQuery{}))
		missing(c.IssueTicket(ctx, r.id, api.TicketRequest{ChannelID: "web", ParticipantID: "ann"}))
		missing(r.inbound("ann", "hello"))
		missing(r.send("hello"))
		missing(r.batch(outbound("hello")))
		missing(c.Events(ctx, r.id, api.EventQuery{}))
		missing(c.Events(ctx, r.id, api.EventQuery{TopLevelOnly: true}))
		missing(c.Events(ctx, r.id, api.EventQuery{ParentEventID: event.ID}))
		missing(c.Event(ctx, r.id, event.ID))
		missing(c.EditEvent(ctx, r.id, event.ID, api.Text("changed")))
		missing(c.DeleteEvent(ctx, r.id, event.ID))
		missing(c.Summaries(ctx, r.id, event.ID))
		missing(c.Threads(ctx, r.id, api.PageQuery{}))
	})
}

func TestAnUnknownRoomIsNeverCreatedByUse(t *testing.T) {
	p := start(t)
	room{p, "unknown"}.isMissing(p.newRoom("r").post("hello"))
}
