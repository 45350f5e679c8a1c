//go:build aws

package aws_test

import (
	"net/http/httputil"
	"net/url"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/threadroom/threadroom/api"
	"github.com/threadroom/threadroom/internal/agent/model/modeltest"
	ft "github.com/threadroom/threadroom/internal/host/lambda/lambdatest"
)

const messageRule = `{"source": ["threadroom"], "detail-type": ["message.created"]}`

func TestAFrameReachesTheBusAndTheOtherSockets(t *testing.T) {
	d := deploy(t, nil)
	d.needBus(d.bus)
	messages := d.rule(d.bus, messageRule)
	d.Room("desk")
	ticket := d.Ticket("desk", "ann")
	require.Equal(t, 200, d.Connect("ann=", ticket))
	require.Equal(t, 401, d.Connect("again=", ticket))
	require.Equal(t, 200, d.Connect("bob=", d.Ticket("desk", "bob")))

	sent := ft.Decode[api.Sent](t, d.Frame(201, "ann=", `{"action": "send", "content": {"body": "hello"}}`)).Event
	require.Empty(t, d.Relay(d.stream()))
	published := details[api.MessageDetail](messages)
	require.Len(t, published, 1)
	require.Equal(t, sent.ID, published[0].Event.ID)
	frames := d.connections.Take("bob=")
	require.Len(t, frames, 1)
	require.Equal(t, "hello", ft.Decode[api.EventFrame](t, frames[0]).Event.Content.Text())

	d.Disconnect("bob=")
	d.Say("desk", "anyone?", "")
	d.HTTP(204, "DELETE /v1/rooms/desk/channels/web?participant_id=ann", "")
	require.Empty(t, d.Relay(d.stream()))
	require.Empty(t, d.Relay(d.stream()))
	require.Subset(t, []string{ft.HungUp}, d.connections.Take("bob="))
	require.Contains(t, d.connections.Take("ann="), ft.HungUp)
}

func TestAnAgentsAnswerStreamsIntoItsThread(t *testing.T) {
	const key = "not-a-real-key"
	for name, c := range map[string]struct {
		provider   string
		parameters map[string]string
	}{
		"Bedrock":                     {api.ProviderBedrock, map[string]string{}},
		"OpenAI with Parameter Store": {api.ProviderOpenAI, map[string]string{"OpenAIKeyParameter": "/threadroom/key"}},
		"OpenAI with Secrets Manager": {api.ProviderOpenAI, map[string]string{"OpenAIKeySecret": "threadroom/key"}},
	} {
		t.Run(name, func(t *testing.T) {
			start := modeltest.OpenAI
			if c.provider == api.ProviderBedrock {
				start = modeltest.Bedrock
			}
			model := start(t, modeltest.Say("Try ", "again."))
			c.parameters["OpenAIBaseUrl"] = model.URL
			d := deploy(t, c.parameters)
			d.needBus(d.bus)
			address, err := url.Parse(model.URL)
			require.NoError(t, err)
			d.services["bedrock"] = httputil.NewSingleHostReverseProxy(address)
			if name := c.parameters["OpenAIKeyParameter"]; name != "" {
				call[fields](d.cloud, "AmazonSSM.PutParameter", fields{"Name": name, "Type": "SecureString", "Value": key})
				defer call[fields](d.cloud, "AmazonSSM.DeleteParameter", fields{"Name": name})
			}
			if name := c.parameters["OpenAIKeySecret"]; name != "" {
				call[fields](d.cloud, "secretsmanager.CreateSecret", fields{"Name": name, "SecretString": key})
				defer call[fields](d.cloud, "secretsmanager.DeleteSecret", fields{"SecretId": name, "ForceDeleteWithoutRecovery": true})
			}

			requests := d.rule(d.bus, d.respondRule())
			d.Room("desk")
			d.Agent("desk", "bot", `{"provider": "`+c.provider+`", "model": "m", "stream": true}`)
			root := d.Say("desk", "It is broken", "")
			d.Say("desk", "@bot?", `, "parent_event_id": "`+root.ID+`"`)
			require.Empty(t, d.Relay(d.stream()))
			require.Equal(t, 200, d.Connect("ann=", d.Ticket("desk", "ann")))
			delivered := requests.take()
			require.Len(t, delivered, 1)
			d.Run("respond", delivered[0])
			d.Run("respond", delivered[0])

			thread := ft.Decode[api.EventPage](t, d.HTTP(200, "GET /v1/rooms/desk/events?parent_event_id="+root.ID, "")).Events
			require.Len(t, thread, 2)
			require.Equal(t, "Try again.", thread[1].Content.Text())
			streamed := ""
			for _, text := range d.connections.Take("ann=") {
				frame := ft.Decode[api.StreamFrame](t, text)
				require.Equal(t, &root.ID, frame.ParentEventID)
				streamed += frame.Text
			}
			require.Equal(t, "Try again.", streamed)
			require.Len(t, model.Requests(), 1)
			if c.provider == api.ProviderOpenAI {
				require.Equal(t, "Bearer "+key, model.Requests()[0].Header.Get("Authorization"))
			}
			require.NotContains(t, d.log("respond"), key)
		})
	}
}
