package lambdatest

import (
	"encoding/json"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-lambda-go/events"
	"github.com/stretchr/testify/require"

	"github.com/threadroom/threadroom/api"
)

// Organization is the tenant of every request that a Stack makes.
const Organization = "acme"

// Stack plays the services that invoke the functions. Its events are made from
// the samples in samlocal/events.
type Stack struct {
	*Template
	T testing.TB
	// Invoke runs one of Functions, and returns its result or its error.
	Invoke func(function string, event []byte) ([]byte, error)
}

// Sample returns a sample event, by its name.
func Sample(t testing.TB, name string) []byte { return Read(t, "samlocal/events/"+name+".json") }

// Decode parses JSON that must be sound.
func Decode[T any, Text string | []byte | json.RawMessage](t testing.TB, text Text) (value T) {
	t.Helper()
	require.NoError(t, json.Unmarshal([]byte(text), &value), "%s", text)
	return value
}

// Run invokes a function, which must not fail.
func (s *Stack) Run(function string, event any) []byte {
	s.T.Helper()
	text, err := json.Marshal(event)
	require.NoError(s.T, err)
	result, err := s.Invoke(function, text)
	require.NoError(s.T, err)
	return result
}

// HTTP makes a request such as "GET /v1/rooms?limit=1", and returns the body of
// the response, which must have the given status.
func (s *Stack) HTTP(status int, request, body string) string {
	s.T.Helper()
	method, target, _ := strings.Cut(request, " ")
	event := Decode[events.APIGatewayV2HTTPRequest](s.T, Sample(s.T, "inbound"))
	event.RawPath, event.RawQueryString, _ = strings.Cut(target, "?")
	event.RequestContext.HTTP.Method, event.Body = method, body
	event.Headers["x-organization-id"] = Organization
	function := s.Route(method, event.RawPath)
	require.NotEmpty(s.T, function, "the template has no route for %s", request)
	response := Decode[events.APIGatewayV2HTTPResponse](s.T, s.Run(function, event))
	require.Equal(s.T, status, response.StatusCode, "%s: %s", request, response.Body)
	return response.Body
}

// Say stores a message from ann on the channel web. More holds further fields, each after a comma.
func (s *Stack) Say(room, text, more string) api.Event {
	s.T.Helper()
	return Decode[api.Sent](s.T, s.HTTP(201, "POST /v1/inbound",
		`{"channel_id": "web", "sender_id": "ann", "room_id": "`+room+`", "content": {"body": "`+text+`"}`+more+`}`)).Event
}

// Room registers the channel web, and creates a room.
func (s *Stack) Room(id string) {
	s.T.Helper()
	s.HTTP(200, "PUT /v1/channels/web", `{"type": "websocket"}`)
	s.HTTP(201, "POST /v1/rooms", `{"room_id": "`+id+`"}`)
}

// Agent registers an agent, and attaches it to a room.
func (s *Stack) Agent(room, id, agent string) {
	s.T.Helper()
	s.HTTP(200, "PUT /v1/channels/"+id, `{"type": "ai", "agent": `+agent+`}`)
	s.HTTP(200, "POST /v1/rooms/"+room+"/channels", `{"channel_id": "`+id+`"}`)
}

// Ticket returns a ticket for a participant on the channel web.
func (s *Stack) Ticket(room, participant string) string {
	s.T.Helper()
	ticket := Decode[api.Ticket](s.T, s.HTTP(201, "POST /v1/rooms/"+room+"/live-tickets",
		`{"channel_id": "web", "participant_id": "`+participant+`"}`))
	u, err := url.Parse(ticket.URL)
	require.NoError(s.T, err)
	require.Equal(s.T, "wss://SocketApi.execute-api.us-east-1.invalid/live", strings.TrimSuffix(ticket.URL, "?"+u.RawQuery))
	return u.Query().Get("ticket")
}

// Connect returns the status with which $connect answers.
func (s *Stack) Connect(connection, ticket string) int {
	s.T.Helper()
	return s.socket("$connect", "CONNECT", connection, map[string]string{"ticket": ticket}, "").StatusCode
}

// Disconnect tells of a closed connection.
func (s *Stack) Disconnect(connection string) {
	s.T.Helper()
	require.Equal(s.T, 200, s.socket("$disconnect", "DISCONNECT", connection, nil, "").StatusCode)
}

// Frame sends a frame, and returns the body of the result, which must have the given status.
func (s *Stack) Frame(status int, connection, frame string) json.RawMessage {
	s.T.Helper()
	result := Decode[struct {
		Status int
		Body   json.RawMessage
	}](s.T, s.socket("$default", "MESSAGE", connection, nil, frame).Body)
	require.Equal(s.T, status, result.Status, "%s: %s", frame, result.Body)
	return result.Body
}

// Ping reports whether a connection gets a pong.
func (s *Stack) Ping(connection string) bool {
	s.T.Helper()
	response := s.socket("$default", "MESSAGE", connection, nil, `{"action": "ping"}`)
	require.Equal(s.T, 200, response.StatusCode)
	return Decode[struct{ Type string }](s.T, response.Body).Type == "pong"
}

func (s *Stack) socket(route, eventType, connection string, query map[string]string, body string) events.APIGatewayProxyResponse {
	s.T.Helper()
	event := Decode[events.APIGatewayWebsocketProxyRequest](s.T, Sample(s.T, "socket"))
	event.RequestContext.RouteKey, event.RequestContext.EventType, event.RequestContext.ConnectionID = route, eventType, connection
	event.QueryStringParameters, event.Body = query, body
	return Decode[events.APIGatewayProxyResponse](s.T, s.Run("socket", event))
}

// Tick runs the sweep, which must not fail.
func (s *Stack) Tick() {
	s.T.Helper()
	s.Run("sweep", json.RawMessage(Sample(s.T, "schedule")))
}

// Filter returns the stream records that Lambda would hand to the relay.
func (s *Stack) Filter(records []json.RawMessage) []json.RawMessage {
	filter := s.StreamFilter()
	return slices.DeleteFunc(slices.Clone(records), func(text json.RawMessage) bool {
		record := Decode[struct {
			EventName string
			DynamoDB  struct {
				Keys struct{ SK struct{ S string } }
			}
		}](s.T, text)
		return !slices.ContainsFunc(filter[record.EventName], func(prefix string) bool {
			return strings.HasPrefix(record.DynamoDB.Keys.SK.S, prefix)
		})
	})
}

// Relay gives the relay a batch, and returns the sequence numbers that it reports as failed.
func (s *Stack) Relay(records []json.RawMessage) (failed []string) {
	s.T.Helper()
	response := Decode[events.DynamoDBEventResponse](s.T, s.Run("relay", map[string]any{"Records": records}))
	for _, failure := range response.BatchItemFailures {
		failed = append(failed, failure.ItemIdentifier)
	}
	return failed
}
