//go:build aws

package aws_test

import (
	"testing"

	"github.com/aws/aws-lambda-go/events"
	"github.com/stretchr/testify/require"

	"github.com/threadroom/threadroom/api"
	ft "github.com/threadroom/threadroom/internal/host/lambda/lambdatest"
)

const longIdle = `{"closed_after_seconds": 60, "last_activity_at": "2020-01-01T00:00:00Z"}`

func TestAThreadIsStoredAndReadAndItsClosureReachesAQueue(t *testing.T) {
	d := deploy(t, nil)
	d.needBus(d.bus)
	closures := d.rule(d.bus, d.templateRule())

	d.Room("a@b:c")
	root := d.Say("a@b:c", `<é> \u0000`, "")
	reply := d.Say("a@b:c", "reply", `, "parent_event_id": "`+root.ID+`"`)
	timeline := ft.Decode[api.EventPage](t, d.HTTP(200, "GET /v1/rooms/a%40b:c/events?top_level_only=true", "")).Events
	require.Len(t, timeline, 1)
	require.Equal(t, "<é> \x00", timeline[0].Content.Text())
	require.EqualValues(t, 1, timeline[0].Thread.ReplyCount)
	thread := ft.Decode[api.EventPage](t, d.HTTP(200, "GET /v1/rooms/a@b:c/events?parent_event_id="+root.ID, "")).Events
	require.Equal(t, []api.Event{reply}, thread)

	d.HTTP(200, "PUT /v1/rooms/a@b:c/timers", longIdle)
	d.Tick()
	d.Tick()
	hooks := details[api.LifecycleDetail](closures)
	require.Len(t, hooks, 1)
	require.Equal(t, []string{ft.Organization, "a@b:c", api.ReasonTimer}, []string{hooks[0].OrganizationID, hooks[0].RoomID, hooks[0].Reason})
	require.Contains(t, d.log("sweep"), `{"FunctionName":"chat-sweep"`)
	d.HTTP(409, "POST /v1/rooms/a@b:c/events", `{"channel_id": "web", "content": {"body": "late"}}`)
}

func TestAnUnsignedRequestIsRefused(t *testing.T) {
	d := deploy(t, nil)
	event := ft.Decode[events.APIGatewayV2HTTPRequest](t, ft.Sample(t, "put-channel"))
	event.RequestContext.Authorizer = nil
	require.Equal(t, 401, ft.Decode[events.APIGatewayV2HTTPResponse](t, d.Run("inbound", event)).StatusCode)
}

// This needs only DynamoDB of the endpoint, as sam local does.
func TestUnderSAMLocalTheSamplesWorkAndHooksAreLogged(t *testing.T) {
	d := deploy(t, nil)
	d.variables = map[string]string{"AWS_SAM_LOCAL": "true"}
	bus := &ft.Bus{}
	d.services["events"] = bus
	for _, step := range []struct {
		function, sample string
		status           int
	}{{"inbound", "put-channel", 200}, {"inbound", "inbound", 201}, {"threads", "list-rooms", 200}} {
		event := ft.Decode[events.APIGatewayV2HTTPRequest](t, ft.Sample(t, step.sample))
		event.RequestContext.Authorizer = nil
		require.Equal(t, step.status, ft.Decode[events.APIGatewayV2HTTPResponse](t, d.Run(step.function, event)).StatusCode)
	}
	d.HTTP(201, "POST /v1/rooms", `{"room_id": "idle", "timers": `+longIdle+`}`)
	d.Tick()
	require.Contains(t, d.log("sweep"), `"type":"room.closed"`)
	require.Empty(t, bus.Events(""))
}
