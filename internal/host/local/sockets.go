package local

import (
	"context"
	"sync"
	"time"

	"github.com/coder/websocket"

	"github.com/threadroom/threadroom/internal/live"
)

// A socket that falls this far behind, or takes this long over one frame, is
// dropped. Its client reconnects and repairs the gap from history.
const (
	maxBacklogBytes = 8 << 20
	writeTimeout    = 10 * time.Second
)

// sockets is an [live.Sockets] that never waits for a client.
type sockets struct {
	mu      sync.RWMutex
	open    map[string]*connection
	closing bool
	served  sync.WaitGroup
}

func newSockets() *sockets { return &sockets{open: map[string]*connection{}} }

// register reports false once the server is shutting down.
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

func (s *sockets) find(id string) *connection {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.open[id]
}

// Post implements [live.Sockets]. A room's sockets share the frame's bytes.
func (s *sockets) Post(_ context.Context, id string, frame []byte) error {
	if conn := s.find(id); conn != nil && conn.post(frame) {
		return nil
	}
	return live.ErrGone
}

// Hangup implements [live.Sockets].
func (s *sockets) Hangup(_ context.Context, id string) error {
	if conn := s.find(id); conn != nil {
		conn.end(websocket.StatusPolicyViolation, "no longer in the room")
	}
	return nil
}

// close ends every socket, and returns when their handlers have.
func (s *sockets) close(ctx context.Context) {
	s.mu.Lock()
	s.closing = true
	for _, conn := range s.open {
		conn.end(websocket.StatusGoingAway, "the server is shutting down")
		defer context.AfterFunc(ctx, conn.drop)()
	}
	s.mu.Unlock()
	s.served.Wait()
}

// connection holds the frames that a socket has yet to be sent.
type connection struct {
	ctx  context.Context // the life of the socket
	drop context.CancelFunc
	wake chan struct{}

	mu      sync.Mutex
	backlog [][]byte
	bytes   int
	ending  *websocket.CloseError // sent after the backlog
}

func (c *connection) post(frame []byte) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.bytes+len(frame) > maxBacklogBytes {
		c.drop()
	}
	if c.ending != nil || c.ctx.Err() != nil {
		return false
	}
	c.backlog, c.bytes = append(c.backlog, frame), c.bytes+len(frame)
	c.signal()
	return true
}

func (c *connection) end(code websocket.StatusCode, reason string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.ending = &websocket.CloseError{Code: code, Reason: reason}
	c.signal()
}

func (c *connection) signal() {
	select {
	case c.wake <- struct{}{}:
	default:
	}
}

// serve answers the client's frames one by one until the socket closes. Replies
// bypass the backlog, so that a client that does not read only stalls itself.
func (c *connection) serve(ws *websocket.Conn, answer func(frame []byte) []byte) {
	var writer sync.WaitGroup
	writer.Go(func() { c.flush(ws) })
	for {
		kind, frame, err := ws.Read(c.ctx)
		if err == nil && kind != websocket.MessageText { // as API Gateway does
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

// flush writes the backlog as it grows, until the socket ends.
func (c *connection) flush(ws *websocket.Conn) {
	defer c.drop()
	for {
		frame, ending := c.next()
		switch {
		case frame != nil:
			if c.write(ws, frame) != nil {
				return
			}
		case ending != nil:
			_ = ws.Close(ending.Code, ending.Reason)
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

func (c *connection) next() (frame []byte, ending *websocket.CloseError) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.backlog) > 0 {
		frame, c.backlog[0] = c.backlog[0], nil
		c.backlog, c.bytes = c.backlog[1:], c.bytes-len(frame)
	}
	return frame, c.ending
}

func (c *connection) write(ws *websocket.Conn, frame []byte) error {
	ctx, cancel := context.WithTimeout(c.ctx, writeTimeout)
	defer cancel()
	return ws.Write(ctx, websocket.MessageText, frame)
}
