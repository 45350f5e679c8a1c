package respond_test

import (
	"encoding/json"
	"errors"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"

	"github.com/threadroom/threadroom/api"
	ft "github.com/threadroom/threadroom/internal/host/lambda/lambdatest"
	"github.com/threadroom/threadroom/internal/table"
)

// ask returns the agent.requested that a mention of a new agent leads to.
func ask(t *testing.T, agent string) (*ft.InProcess, api.BusEvent) {
	p := ft.NewInProcess(t, nil)
	p.Room("desk")
	p.Agent("desk", "bot", agent)
	p.Say("desk", "hello @bot", "")
	p.Drain()
	return p, p.Bus.Events(api.BusAgentRequested)[0]
}

func TestAFailedDeliveryIsAnErrorAndRepeatsStoreOneAnswer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, request := ask(t, `{"provider": "echo"}`)
		event, err := json.Marshal(request)
		require.NoError(t, err)
		p.Fault = func([]table.Write) error { return errors.New("access denied") }
		_, err = p.Invoke("respond", event)
		require.ErrorContains(t, err, "access denied")

		p.Fault = nil
		p.Run("respond", request)
		p.Run("respond", request)
		require.Len(t, ft.Decode[api.EventPage](t, p.HTTP(200, "GET /v1/rooms/desk/events", "")).Events, 2)
	})
}

func TestOpenAIThatIsNotSetUpFailsTheAnswerAndNotTheDelivery(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, request := ask(t, `{"provider": "openai", "model": "m"}`)
		p.Run("respond", request)
		p.Drain()
		require.Equal(t, api.FailedProvider, ft.Decode[api.AgentDetail](t, p.Bus.Events(api.BusAgentFailed)[0].Detail).Reason)
	})
}

func TestAnotherTypeOfEventIsRefused(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, err := ft.NewInProcess(t, nil).Invoke("respond", ft.Sample(t, "schedule"))
		require.ErrorContains(t, err, api.BusAgentRequested)
	})
}
