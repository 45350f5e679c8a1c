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
	// maxWireBytes limits the bytes that are read since the last piece of text or reasoning. It is
	// large enough for a message of the maximum size with every byte escaped in JSON, as in \u0001.
	maxWireBytes = 8 * api.MaxBodyBytes
	// maxErrorBytes is how much of an HTTP error's body is read.
	maxErrorBytes = 64 << 10
)

// Receiver collects and filters the response to one attempt. It cancels the attempt's
// context when the response exceeds a size limit or the idle timeout.
type Receiver struct {
	filter      *filter
	emit        func(string) // nil unless the answer is streamed
	idleTimeout time.Duration

	ctx         context.Context
	cancel      context.CancelCauseFunc
	idleTimer   *time.Timer
	wireBytes   atomic.Int64 // read since the last text or reasoning; an SDK may read in its own goroutine
	received    int          // bytes of text and reasoning
	textStarted bool
	emitted     bool
	truncated   bool
}

// run makes the attempt, and returns its answer.
func (r *Receiver) run(ctx context.Context, messages []Message, attempt Attempt) (string, error) {
	r.ctx, r.cancel = context.WithCancelCause(ctx)
	defer r.cancel(nil)
	r.idleTimer = time.AfterFunc(r.idleTimeout, func() { r.cancel(ErrStalled) })
	r.idleTimer.Stop()

	err := attempt(r.ctx, messages, r)
	r.idleTimer.Stop()
	if err == nil {
		r.filter.finish(r.truncated)
		r.deliver()
	}
	switch {
	case r.ctx.Err() != nil:
		return "", context.Cause(r.ctx)
	case err != nil:
		return "", err
	case len(bytes.TrimSpace(r.filter.answer)) == 0:
		return "", ErrEmpty
	}
	return string(r.filter.answer), nil
}

// Text receives the next piece of the response's text, which may contain reasoning.
// Call it with "" for an event that has no text, to reset the idle timeout.
func (r *Receiver) Text(piece string) {
	r.textStarted = r.textStarted || strings.TrimSpace(piece) != ""
	r.receive(piece, len(piece))
}

// Reasoning receives the size in bytes of reasoning that the server sent in a separate field.
func (r *Receiver) Reasoning(size int) {
	if size > 0 {
		r.filter.noteSeparateReasoning()
	}
	r.receive("", size)
}

// Truncated records that a token limit ended the response.
func (r *Receiver) Truncated() { r.truncated = true }

func (r *Receiver) receive(piece string, size int) {
	r.idleTimer.Stop()
	if r.ctx.Err() != nil {
		return // the attempt was cancelled, but the SDK had already buffered this event
	}
	if size > 0 {
		r.received += size
		r.wireBytes.Store(0)
	}
	r.filter.write(piece)
	r.deliver()
	// The idle timeout starts with the text: a reasoning model may think for a long while first.
	if r.textStarted {
		r.idleTimer.Reset(r.idleTimeout)
	}
}

// deliver emits the text that is ready. It cancels the attempt if the answer or its reasoning is too long.
func (r *Receiver) deliver() {
	if answer := len(r.filter.answer); answer > api.MaxBodyBytes || r.received-answer > api.MaxBodyBytes {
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

// Limit wraps the results of an HTTP call to limit how much of the body an SDK can read.
// The SDKs would otherwise buffer a body or an event of any size.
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
