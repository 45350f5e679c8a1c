package model

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/threadroom/threadroom/api"
)

const (
	// maxWireBytes is how much of a response is read without finding text or
	// reasoning in it. It fits a whole message whose every byte has a six-byte escape.
	maxWireBytes = 8 * api.MaxBodyBytes
	// maxErrorBytes is how much of an HTTP error's body is read.
	maxErrorBytes = 64 << 10
)

// Receiver takes the response to one attempt. It cancels the attempt's context
// when the response grows too long or falls silent.
type Receiver struct {
	filter *filter
	emit   func(string) // nil unless the answer is streamed
	idle   time.Duration

	ctx       context.Context
	cancel    context.CancelCauseFunc
	watchdog  *time.Timer
	wireBytes atomic.Int64 // read since the last text or reasoning; an SDK may read in its own goroutine
	received  int          // bytes of text and reasoning
	textBegan bool
	emitted   bool
	truncated bool
}

// run makes the attempt, and returns its answer.
func (r *Receiver) run(ctx context.Context, messages []Message, attempt Attempt) (string, error) {
	r.ctx, r.cancel = context.WithCancelCause(ctx)
	defer r.cancel(nil)
	r.watchdog = time.AfterFunc(r.idle, func() { r.cancel(ErrStalled) })
	r.watchdog.Stop()

	err := attempt(r.ctx, messages, r)
	r.watchdog.Stop()
	if err == nil {
		r.filter.finish(r.truncated)
		r.deliver()
	}
	switch {
	case r.ctx.Err() != nil:
		return "", context.Cause(r.ctx)
	case err != nil:
		return "", err
	case len(bytes.TrimSpace(r.filter.text)) == 0:
		return "", ErrEmpty
	}
	return string(r.filter.text), nil
}

// Text takes the next piece of the response's text, which may have reasoning
// inside it. An event without any text gives "", as a sign of life.
func (r *Receiver) Text(piece string) {
	r.textBegan = r.textBegan || strings.TrimSpace(piece) != ""
	r.receive(piece, len(piece))
}

// Reasoning takes the size of reasoning that came apart from the text.
func (r *Receiver) Reasoning(size int) {
	if size > 0 {
		r.filter.reasoningCameApart()
	}
	r.receive("", size)
}

// Truncated says that a token limit ended the response.
func (r *Receiver) Truncated() { r.truncated = true }

func (r *Receiver) receive(piece string, size int) {
	r.watchdog.Stop()
	if r.ctx.Err() != nil {
		return // the SDK still had this event in its buffer
	}
	if size > 0 {
		r.received += size
		r.wireBytes.Store(0)
	}
	r.filter.write(piece)
	r.deliver()
	// The idle timeout starts with the text: a reasoning model may think for a long while first.
	if r.textBegan {
		r.watchdog.Reset(r.idle)
	}
}

// deliver emits the text that is ready, unless the answer or its reasoning has outgrown a message.
func (r *Receiver) deliver() {
	if answer := len(r.filter.text); answer > api.MaxBodyBytes || r.received-answer > api.MaxBodyBytes {
		r.cancel(ErrTooLong)
	}
	if r.emit == nil || r.ctx.Err() != nil {
		return
	}
	if piece := r.filter.take(); piece != "" {
		r.emitted = true
		r.emit(piece)
	}
}

// Limit bounds what an SDK can read of a response, since the SDKs keep a body
// or an event in memory whatever its size. It takes the results of an HTTP call.
func (r *Receiver) Limit(resp *http.Response, err error) (*http.Response, error) {
	if err != nil {
		return resp, err
	}
	var limited io.Reader = wireReader{resp.Body, r}
	if resp.StatusCode >= http.StatusMultipleChoices {
		limited = io.LimitReader(resp.Body, maxErrorBytes)
	}
	resp.Body = struct {
		io.Reader
		io.Closer
	}{limited, resp.Body}
	return resp, nil
}

// wireReader enforces maxWireBytes.
type wireReader struct {
	body io.Reader
	to   *Receiver
}

func (w wireReader) Read(p []byte) (int, error) {
	n, err := w.body.Read(p)
	if w.to.wireBytes.Add(int64(n)) > maxWireBytes {
		w.to.cancel(ErrTooLong)
		return 0, ErrTooLong
	}
	return n, err
}
