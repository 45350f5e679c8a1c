package httpapi

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"runtime/debug"
	"strconv"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/threadroom/threadroom/api"
	"github.com/threadroom/threadroom/internal/edge/request"
)

// Encoding is how answers are written. A stray byte in an error's detail is
// replaced, where by default it would fail the whole answer. Callers' own JSON
// was checked for repeated names when it came in, and a second check would take
// over 100 bytes for each of its names.
var Encoding = json.JoinOptions(jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true), json.Deterministic(true))

// Header values that every response shares, and so never allocates.
var (
	jsonType    = []string{"application/json"}
	problemType = []string{"application/problem+json"}
	noSniff     = []string{"nosniff"}
	noStore     = []string{"no-store"}
)

var buffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

// writeJSON writes nothing if it fails.
func writeJSON(w http.ResponseWriter, status int, contentType []string, value any) error {
	buffer := buffers.Get().(*bytes.Buffer)
	defer buffers.Put(buffer)
	buffer.Reset()
	if err := json.MarshalWrite(buffer, value, Encoding); err != nil {
		return fmt.Errorf("encode the answer: %w", err)
	}
	buffer.WriteByte('\n')

	header := w.Header()
	header["Content-Type"] = contentType
	header["Content-Length"] = []string{strconv.Itoa(buffer.Len())}
	header["X-Content-Type-Options"] = noSniff
	header["Cache-Control"] = noStore
	w.WriteHeader(status)
	_, _ = w.Write(buffer.Bytes()) // a caller who has left cannot be told
	return nil
}

// WriteError answers with a problem.
func WriteError(w http.ResponseWriter, problem *api.Error) {
	switch problem.Status {
	case http.StatusServiceUnavailable:
		w.Header().Set("Retry-After", "1")
	case http.StatusTooManyRequests:
		w.Header().Set("Retry-After", "60") // the only rate that is limited is counted by the hour
	}
	_ = writeJSON(w, problem.Status, problemType, problem) // strings and a number always encode
}

// RefuseMethod answers 405.
func RefuseMethod(w http.ResponseWriter, r *http.Request, allowed ...string) {
	list := strings.Join(allowed, ", ")
	w.Header().Set("Allow", list)
	WriteError(w, api.Errorf(api.MethodNotAllowed, "this path takes %s, not %s", list, request.Quote(r.Method)))
}

// Problem returns what a caller may be told of an operation's error. The cause
// of an internal one goes to the log instead.
func Problem(ctx context.Context, log *slog.Logger, operation string, err error) *api.Error {
	if problem, ok := errors.AsType[*api.Error](err); ok {
		return problem
	}
	if ctx.Err() != nil && errors.Is(err, ctx.Err()) {
		return api.Errorf(api.Unavailable, "the request was cut short; retry it with the same idempotency key")
	}
	log.ErrorContext(ctx, "request failed", "operation", operation, "error", err)
	return api.Errorf(api.Internal, "the server failed, and its log has the cause")
}

// Recover turns a panic of run into an error that holds the stack.
func Recover(run func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
		}
	}()
	return run()
}
