package local

import (
	"context"
	"crypto/rand"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/coder/websocket"

	"github.com/threadroom/threadroom/api"
	"github.com/threadroom/threadroom/internal/edge/httpapi"
	"github.com/threadroom/threadroom/internal/live"
)

// A socket is dropped if its backlog exceeds maxBacklogBytes, or if one write takes
// longer than writeTimeout. Its client then reconnects, and repairs the gap from the log.
const (
	maxBacklogBytes = 8 << 20
	writeTimeout    = 10 * time.Second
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

// sockets implements [live.Sockets]. It buffers frames, so that posting never blocks on a slow client.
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

// Post implements [live.Sockets]. It does not copy the frame, so a room's sockets share its bytes.
func (s *sockets) Post(_ context.Context, id string, frame []byte) error {
	if conn := s.find(id); conn != nil && conn.post(frame) {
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

// connection is one socket, with the frames that are waiting to be written to it.
type connection struct {
	ctx  context.Context    // ends when the socket is dropped
	drop context.CancelFunc // cuts the socket off without a close frame
	wake chan struct{}      // tells writeBacklog that there is something to write

	mu         sync.Mutex
	backlog    [][]byte
	bytes      int
	closeFrame *websocket.CloseError // written after the backlog
}

// post adds a frame to the backlog. It reports false if the socket is closing or has been dropped.
func (c *connection) post(frame []byte) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.bytes+len(frame) > maxBacklogBytes {
		c.drop()
	}
	if c.closeFrame != nil || c.ctx.Err() != nil {
		return false
	}
	c.backlog, c.bytes = append(c.backlog, frame), c.bytes+len(frame)
	c.wakeWriter()
	return true
}

func (c *connection) closeAfterBacklog(code websocket.StatusCode, reason string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.closeFrame = &websocket.CloseError{Code: code, Reason: reason}
	c.wakeWriter()
}

func (c *connection) wakeWriter() {
	select {
	case c.wake <- struct{}{}:
	default:
	}
}

// serve answers the client's frames one by one until the socket closes. Replies
// bypass the backlog, so that a client that does not read blocks only its own requests.
func (c *connection) serve(ws *websocket.Conn, answer func(frame []byte) []byte) {
	var writer sync.WaitGroup
	writer.Go(func() { c.writeBacklog(ws) })
	for {
		kind, frame, err := ws.Read(c.ctx)
		if err == nil && kind != websocket.MessageText { // API Gateway refuses binary frames too
			_ = ws.Close(websocket.StatusUnsupportedData, "send JSON in text frames")
			break
		}
		if err != nil || c.write(ws, answer(frame)) != nil {
			break
		}
	}
	c.drop()
	writer.Wait()
	_ = ws.CloseNow()
}

// writeBacklog writes frames as they are posted, and then the close frame.
func (c *connection) writeBacklog(ws *websocket.Conn) {
	defer c.drop()
	for {
		switch frame, closeFrame := c.next(); {
		case frame != nil:
			if c.write(ws, frame) != nil {
				return
			}
		case closeFrame != nil:
			_ = ws.Close(closeFrame.Code, closeFrame.Reason)
			return
		default:
			select {
			case <-c.wake:
			case <-c.ctx.Done():
				return
			}
		}
	}
}

// next takes the oldest frame from the backlog. Either result is nil if there is none.
func (c *connection) next() (frame []byte, closeFrame *websocket.CloseError) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.backlog) > 0 {
		frame, c.backlog[0] = c.backlog[0], nil
		c.backlog, c.bytes = c.backlog[1:], c.bytes-len(frame)
	}
	return frame, c.closeFrame
}

func (c *connection) write(ws *websocket.Conn, frame []byte) error {
	ctx, cancel := context.WithTimeout(c.ctx, writeTimeout)
	defer cancel()
	return ws.Write(ctx, websocket.MessageText, frame)
}
