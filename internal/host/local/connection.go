package local

import (
	"context"
	"sync"
	"time"

	"github.com/coder/websocket"
)

// A socket is dropped if its backlog exceeds maxBacklogBytes, or if one write takes
// longer than writeTimeout. Its client then reconnects, and repairs the gap from the log.
const (
	maxBacklogBytes = 8 << 20
	writeTimeout    = 10 * time.Second
	// maxBurstBytes is how much of a backlog is gathered for one write.
	maxBurstBytes = 32 << 10
)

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

// post adds frames to the backlog. It reports false if the socket is closing or has been dropped.
func (c *connection) post(frames ...[]byte) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, frame := range frames {
		if c.bytes+len(frame) > maxBacklogBytes {
			c.drop()
		}
		if c.closeFrame != nil || c.ctx.Err() != nil {
			return false
		}
		c.backlog, c.bytes = append(c.backlog, frame), c.bytes+len(frame)
	}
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
//
// Reads and writes get no context, which would cost a callback each. Dropping the socket closes its wire instead.
func (c *connection) serve(ws *websocket.Conn, w *wire, answer func(frame []byte) []byte) {
	context.AfterFunc(c.ctx, func() { _ = w.Conn.Close() })
	var writer sync.WaitGroup
	writer.Go(func() { c.writeBacklog(ws, w) })
	for {
		kind, frame, err := ws.Read(context.Background())
		if err == nil && kind != websocket.MessageText { // API Gateway refuses binary frames too
			_ = ws.Close(websocket.StatusUnsupportedData, "send JSON in text frames")
			break
		}
		if err != nil || writeFrames(ws, answer(frame)) != nil {
			break
		}
	}
	_ = w.Close() // unlike drop, this writes a close frame that is part of a burst
	c.drop()
	writer.Wait()
	_ = ws.CloseNow()
}

// writeBacklog writes frames as they are posted, and then the close frame.
func (c *connection) writeBacklog(ws *websocket.Conn, w *wire) {
	defer c.drop()
	for {
		switch frames, closeFrame := c.nextBurst(); {
		case len(frames) > 0:
			if w.inOneWrite(func() error { return writeFrames(ws, frames...) }) != nil {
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

// nextBurst takes the oldest frames from the backlog. closeFrame is nil unless the socket is closing.
func (c *connection) nextBurst() (frames [][]byte, closeFrame *websocket.CloseError) {
	c.mu.Lock()
	defer c.mu.Unlock()
	n := 0
	for size := 0; n < len(c.backlog) && size < maxBurstBytes; n++ {
		size, c.bytes = size+len(c.backlog[n]), c.bytes-len(c.backlog[n])
	}
	if frames, c.backlog = c.backlog[:n], c.backlog[n:]; len(c.backlog) == 0 {
		c.backlog = nil // so that the frames can be collected
	}
	return frames, c.closeFrame
}

func writeFrames(ws *websocket.Conn, frames ...[]byte) error {
	for _, frame := range frames {
		if err := ws.Write(context.Background(), websocket.MessageText, frame); err != nil {
			return err
		}
	}
	return nil
}
