package local

import (
	"bufio"
	"errors"
	"net"
	"net/http"
	"sync"
	"time"
)

// wire is the network connection under a socket. It limits the time of each write, and can
// gather several frames for one. In a busy room, a system call for each frame would cost more than all the rest.
type wire struct {
	net.Conn
	mu    sync.Mutex
	burst *[]byte // not nil while frames are gathered
}

var bursts = sync.Pool{New: func() any { return new([]byte) }}

func (w *wire) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.burst != nil {
		*w.burst = append(*w.burst, p...)
		return len(p), nil
	}
	return w.writeNow(p)
}

func (w *wire) writeNow(p []byte) (int, error) {
	if err := w.SetWriteDeadline(time.Now().Add(writeTimeout)); err != nil {
		return 0, err
	}
	return w.Conn.Write(p)
}

// Close first writes what has been gathered, since that can end with a close frame.
func (w *wire) Close() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.burst != nil {
		_, _ = w.writeNow(*w.burst)
	}
	return w.Conn.Close()
}

// inOneWrite gathers all that is written while write runs.
func (w *wire) inOneWrite(write func() error) error {
	burst := bursts.Get().(*[]byte)
	defer bursts.Put(burst)
	w.mu.Lock()
	*burst, w.burst = (*burst)[:0], burst
	w.mu.Unlock()
	err := write()
	w.mu.Lock()
	defer w.mu.Unlock()
	w.burst = nil
	_, writeErr := w.writeNow(*burst)
	return errors.Join(err, writeErr)
}

// wireHijacker gives the WebSocket library a wire in place of the bare connection.
type wireHijacker struct {
	http.ResponseWriter
	wire wire
}

// Hijack implements http.Hijacker.
func (h *wireHijacker) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	conn, buffers, err := http.NewResponseController(h.ResponseWriter).Hijack()
	if err != nil {
		return nil, nil, err
	}
	h.wire.Conn = conn
	buffers.Writer.Reset(&h.wire)
	return &h.wire, buffers, nil
}
