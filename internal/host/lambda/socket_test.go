package lambda_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/threadroom/threadroom/api"
	ft "github.com/threadroom/threadroom/internal/host/lambda/lambdatest"
)

func TestATicketOpensOneConnection(t *testing.T) {
	inRoom(t, nil, func(t *testing.T, p *ft.InProcess) {
		ticket := p.Ticket("desk", "ann")
		require.Equal(t, 401, p.Connect("none=", ""))
		require.Equal(t, 401, p.Connect("forged=", ticket+"x"))
		require.Equal(t, 200, p.Connect("first=", ticket))
		require.Equal(t, 401, p.Connect("second=", ticket))
		require.True(t, p.Ping("first="))
		require.False(t, p.Ping("second="))
		p.Frame(400, "first=", `not JSON`)

		p.Disconnect("first=")
		p.Disconnect("first=")
		require.False(t, p.Ping("first="))
		require.NotContains(t, p.Log.String(), ticket)
	})
}

func TestDetachingHangsUp(t *testing.T) {
	inRoom(t, nil, func(t *testing.T, p *ft.InProcess) {
		require.Equal(t, 200, p.Connect("ann=", p.Ticket("desk", "ann")))
		require.Equal(t, 200, p.Connect("bob=", p.Ticket("desk", "bob")))
		p.HTTP(204, "DELETE /v1/rooms/desk/channels/web?participant_id=ann", "")
		p.Drain()
		p.Drain()
		require.Contains(t, p.Connections.Take("ann="), ft.HungUp)
		require.Empty(t, p.Connections.Take("bob="))
	})
}

func TestTheTemplateHasEachRouteAndSendsRepliesBack(t *testing.T) {
	template := ft.Load(t, nil)
	var response struct{ RouteID string }
	template.Properties("DefaultRouteResponse", &response)
	twoWay := map[string]bool{}
	for _, id := range template.Resources("AWS::ApiGatewayV2::Route") {
		var route struct{ RouteKey, RouteResponseSelectionExpression string }
		template.Properties(id, &route)
		twoWay[route.RouteKey] = id == response.RouteID && route.RouteResponseSelectionExpression == "$default"
	}
	require.Equal(t, map[string]bool{"$connect": false, "$disconnect": false, "$default": true}, twoWay)
}

func TestAMessageThatCameInFragmentsIsHeldToTheSameLimit(t *testing.T) {
	inRoom(t, nil, func(t *testing.T, p *ft.InProcess) {
		require.Equal(t, 200, p.Connect("ann=", p.Ticket("desk", "ann")))
		p.Frame(413, "ann=", `{"action": "send", "content": {"body": "`+strings.Repeat("x", api.MaxClientFrameBytes)+`"}}`)
	})
}
