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
	var batch events.DynamoDBEvent
	for _, id := range f.roots[:10*f.scale] {
		key := layout.EventKey(domain.Ref{Org: tenant, Room: "main"}, domain.ParseEventID(id).Slot())
		batch.Records = append(batch.Records, events.DynamoDBEventRecord{EventID: id, EventName: "INSERT", Change: events.DynamoDBStreamRecord{
			Keys: map[string]events.DynamoDBAttributeValue{"pk": events.NewStringAttribute(key.PK), "sk": events.NewStringAttribute(key.SK)},
		}})
	}
	return timed(func() {
		expect("records that failed", len(invoke[events.DynamoDBEventResponse](relay, batch).BatchItemFailures), 0)
	})
}

func respond(f *fixture, responder *function) time.Duration {
	var sent api.Sent
	check(json.Unmarshal(f.call(post("main", f.roots[0], "@echo "+f.text())), &sent))
	event := api.BusEvent{DetailType: api.BusAgentRequested, Detail: must(json.Marshal(api.AgentDetail{
		ID: sent.Event.ID, OrganizationID: tenant, RoomID: "main",
		Index: sent.Event.Index, Event: sent.Event, ChannelID: "echo",
	}))}
	took := timed(func() { invoke[struct{}](responder, event) })
	last := f.call(request{line: "GET " + mainRoom + "/events?order=desc&limit=1"})
	expect("what the last event answers", field(last, "trigger_event_id"), sent.Event.ID)
	return took
}
