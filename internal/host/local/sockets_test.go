package local

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/coder/websocket"
	"github.com/stretchr/testify/require"

	"github.com/threadroom/threadroom/api"
	"github.com/threadroom/threadroom/internal/live"
)

// dial opens the socket of a registered connection.
func dial(t *testing.T, s *sockets, id string) *websocket.Conn {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		defer s.unregister(id)
		hijacker := &wireHijacker{ResponseWriter: w}
		if ws, err := websocket.Accept(hijacker, r, nil); err == nil {
			s.find(id).serve(ws, &hijacker.wire, func(frame []byte) []byte { return frame })
		}
	}))
	t.Cleanup(server.Close)
	ws, _, err := websocket.Dial(t.Context(), server.URL, nil) //nolint:bodyclose // Dial closes it
	require.NoError(t, err)
	ws.SetReadLimit(api.MaxFrameBytes)
	t.Cleanup(func() { _ = ws.CloseNow() })
	return ws
}

func TestASocketThatDoesNotReadIsDroppedAndDelaysNobody(t *testing.T) {
	s := newSockets()
	s.register("deaf")
	s.register("keen")
	dial(t, s, "deaf")
	keen := dial(t, s, "keen")

	frame := make([]byte, api.MaxFrameBytes)
	for posted := 0; s.Post(t.Context(), "deaf", frame) == nil; posted += len(frame) {
		require.Less(t, posted, 10*maxBacklogBytes, "more than the backlog and the kernel can hold")
		require.NoError(t, s.Post(t.Context(), "keen", frame))
		_, got, err := keen.Read(t.Context())
		require.NoError(t, err)
		require.Len(t, got, len(frame))
	}
	require.NoError(t, keen.CloseNow())
	s.served.Wait() // the deaf one's handler ends although its client never left
	require.ErrorIs(t, s.Post(t.Context(), "deaf", frame), live.ErrGone)
}

func TestFramesFromBeforeTheUpgradeAndBeforeAHangupArrive(t *testing.T) {
	s := newSockets()
	s.register("ann")
	require.NoError(t, s.Post(t.Context(), "ann", []byte("first")))
	require.NoError(t, s.Post(t.Context(), "ann", []byte("second")))
	require.NoError(t, s.Hangup(t.Context(), "ann"))
	require.ErrorIs(t, s.Post(t.Context(), "ann", []byte("too late")), live.ErrGone)

	ws := dial(t, s, "ann")
	for _, want := range []string{"first", "second"} {
		_, got, err := ws.Read(t.Context())
		require.NoError(t, err)
		require.Equal(t, want, string(got))
	}
	_, _, err := ws.Read(t.Context())
	require.Equal(t, websocket.StatusPolicyViolation, websocket.CloseStatus(err))
	require.NoError(t, s.Hangup(t.Context(), "nobody"))
}
