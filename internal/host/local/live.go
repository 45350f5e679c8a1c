package local

import (
	"context"
	"crypto/rand"
	"net/http"
	"strings"

	"github.com/coder/websocket"

	"github.com/threadroom/threadroom/api"
	"github.com/threadroom/threadroom/internal/edge/httpapi"
)

// live redeems a ticket, and serves its socket until that closes.
func (s *Server) live(w http.ResponseWriter, r *http.Request) {
	if r.Method != http.MethodGet {
		httpapi.RefuseMethod(w, r, http.MethodGet)
		return
	}
	// A link preview, or a URL pasted into the address bar, must not use the ticket up.
	if !isUpgrade(r) {
		problem := api.Errorf(api.InvalidRequest, "open this URL with a WebSocket client")
		problem.Status, problem.Title = http.StatusUpgradeRequired, http.StatusText(http.StatusUpgradeRequired)
		w.Header().Set("Upgrade", "websocket")
		httpapi.WriteError(w, problem)
		return
	}

	// Registered first, so that what is posted just after Connect commits is kept for it.
	id := rand.Text()
	conn, ok := s.sockets.register(id)
	if !ok {
		httpapi.WriteError(w, api.Errorf(api.Busy, "the server is shutting down"))
		return
	}
	defer s.sockets.unregister(id)

	ctx := context.WithoutCancel(r.Context())
	if err := s.frames.Connections.Connect(ctx, r.URL.Query().Get("ticket"), id); err != nil {
		httpapi.WriteError(w, httpapi.Problem(ctx, s.cfg.Log, "connect", err))
		return
	}
	// The ticket is the credential, so a page of any origin may present it.
	if ws, err := websocket.Accept(w, r, &websocket.AcceptOptions{InsecureSkipVerify: true}); err == nil {
		ws.SetReadLimit(api.MaxClientFrameBytes)
		conn.serve(ws, func(frame []byte) []byte { return s.frames.Handle(ctx, id, frame) })
	}
	if err := s.frames.Connections.Disconnect(ctx, id); err != nil {
		s.log.WarnContext(ctx, "a closed socket stays on record until its room's next event", "error", err)
	}
}

func isUpgrade(r *http.Request) bool {
	has := func(header, word string) bool {
		return strings.Contains(strings.ToLower(strings.Join(r.Header.Values(header), ",")), word)
	}
	return has("Connection", "upgrade") && has("Upgrade", "websocket") &&
		r.Header.Get("Sec-WebSocket-Version") == "13" && r.Header.Get("Sec-WebSocket-Key") != ""
}
