package main

import (
	"encoding/json"
	"time"

	"github.com/aws/aws-lambda-go/events"

	"github.com/threadroom/threadroom/api"
	"github.com/threadroom/threadroom/internal/domain"
	layout "github.com/threadroom/threadroom/internal/store"
)

// background times the functions that no caller waits for.
func background(lambda [2]*fixture, clouds map[*fixture]cloud) *report {
	r := newReport("in the background, in ms", "Lambda event")
	for _, c := range []struct {
		name, function string
		job            func(*fixture, *function) time.Duration
	}{
		{"`relay`: 10 → 100 messages, to the bus and one socket", "relay", relayBatch},
		{"`respond`: `echo` answers in the long thread", "respond", respond},
		{"`sweep`: 1 → 10 rooms due", "sweep", func(f *fixture, sweep *function) time.Duration {
			sample(f.scale, f.overdueRoom)
			return timed(func() { invoke[struct{}](sweep, struct{}{}) })
		}},
	} {
		handlers := map[*fixture]*function{}
		for _, f := range lambda {
			handlers[f] = clouds[f].start(c.function)
		}
		r.add(c.name, compare(operationRounds, lambda, func(f *fixture) time.Duration { return c.job(f, handlers[f]) }).String())
	}
	return r
}

func relayBatch(f *fixture, relay *function) time.Duration {
	batch := streamBatch(f.roots[:10*f.scale]...)
	return timed(func() { relayAll(relay, batch) })
}

// streamBatch returns the stream's records for events of the room "main".
func streamBatch(ids ...string) (batch events.DynamoDBEvent) {
	for _, id := range ids {
		key := layout.EventKey(domain.Ref{Org: tenant, Room: "main"}, domain.ParseEventID(id).Slot())
		batch.Records = append(batch.Records, events.DynamoDBEventRecord{EventID: id, EventName: "INSERT", Change: events.DynamoDBStreamRecord{
			Keys: map[string]events.DynamoDBAttributeValue{"pk": events.NewStringAttribute(key.PK), "sk": events.NewStringAttribute(key.SK)},
		}})
	}
	return batch
}

func relayAll(relay *function, batch events.DynamoDBEvent) {
	expect("records that failed", len(invoke[events.DynamoDBEventResponse](relay, batch).BatchItemFailures), 0)
}

func respond(f *fixture, responder *function) time.Duration {
	event := mention(f.call, "echo", f.roots[0], f.text())
	took := timed(func() { invoke[struct{}](responder, event) })
	last := f.call(request{line: "GET " + mainRoom + "/events?order=desc&limit=1"})
	expect("what the last event answers", field(last, "trigger_event_id"), field(event.Detail, "id"))
	return took
}

// mention sends a message to an agent in the room "main", and returns the bus event that requests its answer.
func mention(call door, agent, parent, text string) api.BusEvent {
	var sent api.Sent
	check(json.Unmarshal(call(post("main", parent, "@"+agent+" "+text)), &sent))
	return api.BusEvent{DetailType: api.BusAgentRequested, Detail: must(json.Marshal(api.AgentDetail{
		ID: sent.Event.ID, OrganizationID: tenant, RoomID: "main",
		Index: sent.Event.Index, Event: sent.Event, ChannelID: agent,
	}))}
}
