// Package awssdk holds a workaround that all of our AWS SDK clients share.
package awssdk

import (
	"io"
	"net/http"

	"github.com/aws/aws-sdk-go-v2/aws"
)

// PlainBodyClient hides the WriteTo method of request bodies from Next.
//
// The SDK closes a request's body when the response's headers arrive, and WriteTo
// fails from then on. If net/http is still checking the body for extra bytes, it
// sees a failed write and closes the connection in the middle of the response.
// Read returns a plain EOF in the same situation.
type PlainBodyClient struct{ Next aws.HTTPClient }

// Do implements [aws.HTTPClient].
func (c PlainBodyClient) Do(req *http.Request) (*http.Response, error) {
	if req.Body != nil {
		req = req.WithContext(req.Context())
		req.Body = struct{ io.ReadCloser }{req.Body}
	}
	return c.Next.Do(req)
}
