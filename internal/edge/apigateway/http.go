// Package apigateway speaks to Amazon API Gateway: it turns an HTTP API's events
// into net/http calls, and posts to a WebSocket API's connections.
package apigateway

import (
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"io"
	"net/http"
	"net/url"
	"strings"
	"unicode/utf8"

	"github.com/aws/aws-lambda-go/events"

	"github.com/threadroom/threadroom/api"
	"github.com/threadroom/threadroom/internal/edge/httpapi"
)

// HTTP serves an HTTP API's events, in payload format 2.0.
type HTTP struct {
	Handler http.Handler
	// AllowUnsigned accepts events that carry no IAM identity. They are rejected by
	// default, so that a route whose authorizer is removed does not become public.
	AllowUnsigned bool
}

// Serve answers one event.
func (h HTTP) Serve(ctx context.Context, event events.APIGatewayV2HTTPRequest) events.APIGatewayV2HTTPResponse {
	w := &response{header: http.Header{}}
	body, err := Body(event.Body, event.IsBase64Encoded)
	switch {
	case !h.AllowUnsigned && !signed(event.RequestContext.Authorizer):
		httpapi.WriteError(w, api.Errorf(api.Unauthorized,
			"the request has no IAM identity: sign it with SigV4, and keep IAM authorization on for every route"))
	case err != nil:
		httpapi.WriteError(w, api.Errorf(api.InvalidRequest, "the event has isBase64Encoded set, but its body is not base64"))
	default:
		h.Handler.ServeHTTP(w, request(ctx, event, body))
	}
	return w.event()
}

// Body returns the bytes of an event's body.
func Body(body string, isBase64 bool) ([]byte, error) {
	if isBase64 {
		return base64.StdEncoding.DecodeString(body)
	}
	return []byte(body), nil
}

func signed(a *events.APIGatewayV2HTTPRequestContextAuthorizerDescription) bool {
	return a != nil && a.IAM != nil && (a.IAM.UserARN != "" || a.IAM.AccessKey != "")
}

func request(ctx context.Context, event events.APIGatewayV2HTTPRequest, body []byte) *http.Request {
	header := make(http.Header, len(event.Headers))
	for name, value := range event.Headers {
		// API Gateway joins repeated headers with commas. Do not split them: an idempotency key may contain a comma.
		header.Add(name, value)
	}
	u := parsePath(event.RawPath)
	u.RawQuery = event.RawQueryString
	r := http.Request{
		Method:        event.RequestContext.HTTP.Method,
		URL:           u,
		Proto:         "HTTP/1.1",
		ProtoMajor:    1,
		ProtoMinor:    1,
		Header:        header,
		Body:          io.NopCloser(bytes.NewReader(body)),
		ContentLength: int64(len(body)),
		Host:          event.RequestContext.DomainName,
	}
	return r.WithContext(ctx)
}

// parsePath accepts rawPath decoded or percent-encoded: API Gateway has been seen to decode it, despite
// the name. No id contains a percent sign, so decoding twice is harmless. It avoids url.Parse, which
// would treat a decoded "?" as the start of a query.
func parsePath(rawPath string) *url.URL {
	var path, escaped strings.Builder
	for segment := range strings.SplitSeq(strings.TrimPrefix(rawPath, "/"), "/") {
		if decoded, err := url.PathUnescape(segment); err == nil {
			segment = decoded
		}
		path.WriteString("/" + segment)
		escaped.WriteString("/" + url.PathEscape(segment))
	}
	return &url.URL{Path: path.String(), RawPath: escaped.String()}
}

// response is an http.ResponseWriter that buffers the response in memory.
type response struct {
	status int
	header http.Header
	body   bytes.Buffer
}

func (r *response) Header() http.Header { return r.header }

func (r *response) WriteHeader(status int) { r.status = cmp.Or(r.status, status) }

func (r *response) Write(p []byte) (int, error) {
	r.WriteHeader(http.StatusOK)
	return r.body.Write(p)
}

func (r *response) event() events.APIGatewayV2HTTPResponse {
	out := events.APIGatewayV2HTTPResponse{
		StatusCode: cmp.Or(r.status, http.StatusOK),
		Headers:    make(map[string]string, len(r.header)),
		Body:       r.body.String(),
	}
	for name, values := range r.header {
		out.Headers[name] = strings.Join(values, ", ")
	}
	if !utf8.ValidString(out.Body) {
		out.Body, out.IsBase64Encoded = base64.StdEncoding.EncodeToString(r.body.Bytes()), true
	}
	return out
}
