package local

import (
	"context"
	"crypto/rand"
	"net/http"
	"strings"
	"sync"

	"github.com/coder/websocket"

	"github.com/threadroom/threadroom/api"
	"github.com/threadroom/threadroom/internal/edge/httpapi"
	"github.com/threadroom/threadroom/internal/live"
)

// serveSocket redeems a ticket, and serves its WebSocket until that closes.
func (s *Server) serveSocket(w http.ResponseWriter, r *http.Request) {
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

	// Register before Connect, so that a frame that is posted right after its commit is buffered and not lost.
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
	hijacker := &wireHijacker{ResponseWriter: w}
	if ws, err := websocket.Accept(hijacker, r, &websocket.AcceptOptions{InsecureSkipVerify: true}); err == nil {
		ws.SetReadLimit(api.MaxClientFrameBytes)
		conn.serve(ws, &hijacker.wire, func(frame []byte) []byte { return s.frames.Handle(ctx, id, frame) })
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

// sockets implements [live.BufferedSockets]. It buffers frames, so that posting never blocks on a slow client.
type sockets struct {
	mu      sync.RWMutex
	open    map[string]*connection
	closing bool
	served  sync.WaitGroup
}

func newSockets() *sockets { return &sockets{open: map[string]*connection{}} }

// register adds a connection. It reports false once the server is shutting down.
func (s *sockets) register(id string) (*connection, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closing {
		return nil, false
	}
	conn := &connection{wake: make(chan struct{}, 1)}
	conn.ctx, conn.drop = context.WithCancel(context.Background())
	s.open[id] = conn
	s.served.Add(1)
	return conn, true
}

func (s *sockets) unregister(id string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.open[id].drop()
	delete(s.open, id)
	s.served.Done()
}

func (s *sockets) count() int {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return len(s.open)
}

func (s *sockets) find(id string) *connection {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.open[id]
}

// Post implements [live.Sockets].
func (s *sockets) Post(_ context.Context, id string, frame []byte) error {
	return s.Buffer(id, [][]byte{frame})
}

// Buffer implements [live.BufferedSockets]. It does not copy the frames, so a room's sockets share their bytes.
func (s *sockets) Buffer(id string, frames [][]byte) error {
	if conn := s.find(id); conn != nil && conn.post(frames...) {
		return nil
	}
	return live.ErrGone
}

// Hangup implements [live.Sockets].
func (s *sockets) Hangup(_ context.Context, id string) error {
	if conn := s.find(id); conn != nil {
		conn.closeAfterBacklog(websocket.StatusPolicyViolation, "no longer in the room")
	}
	return nil
}

// close closes every socket and waits for its handler. When the context ends, it drops the sockets that remain.
func (s *sockets) close(ctx context.Context) {
	s.mu.Lock()
	s.closing = true
	for _, conn := range s.open {
		conn.closeAfterBacklog(websocket.StatusGoingAway, "the server is shutting down")
		defer context.AfterFunc(ctx, conn.drop)()
	}
	s.mu.Unlock()
	s.served.Wait()
}
