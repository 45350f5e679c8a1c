package httpapi

import (
	"bytes"
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"runtime/debug"
	"strconv"
	"strings"
	"sync"

	"github.com/threadroom/threadroom/api"
	"github.com/threadroom/threadroom/internal/domain"
	"github.com/threadroom/threadroom/internal/edge/request"
)

// Encoding holds the options for responses. Invalid UTF-8 in an error's detail is replaced, so that it cannot fail the response.
var Encoding = json.JoinOptions(jsontext.AllowInvalidUTF8(true), domain.SkipDuplicateCheck, json.Deterministic(true))

// Responses share these header values, to save their allocation.
var (
	jsonType    = []string{"application/json"}
	problemType = []string{"application/problem+json"}
	noSniff     = []string{"nosniff"}
	noStore     = []string{"no-store"}
)

var buffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

// writeJSON writes a response. If encoding fails, it writes nothing.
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
	_, _ = w.Write(buffer.Bytes()) // it fails only if the caller has hung up
	return nil
}

// WriteError answers with a problem.
func WriteError(w http.ResponseWriter, problem *api.Error) {
	switch problem.Status {
	case http.StatusServiceUnavailable:
		w.Header().Set("Retry-After", "1")
	case http.StatusTooManyRequests:
		w.Header().Set("Retry-After", "60") // the limit on answers frees up minute by minute
	}
	_ = writeJSON(w, problem.Status, problemType, problem) // strings and a number always encode
}

// RefuseMethod answers 405.
func RefuseMethod(w http.ResponseWriter, r *http.Request, allowed ...string) {
	list := strings.Join(allowed, ", ")
	w.Header().Set("Allow", list)
	WriteError(w, api.Errorf(api.MethodNotAllowed, "this path takes %s, not %s", list, request.Quote(r.Method)))
}

// Problem returns the error to show to a caller. An internal error is logged, and shown only as a 500.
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
