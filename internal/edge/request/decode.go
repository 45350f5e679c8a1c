// Package request is the strict JSON decoder for HTTP bodies and socket frames.
//
// Strictness protects the caller: if a mistyped parent_id were ignored, the reply would silently land
// outside its thread. Every rejection is an [api.Error] that names the field and the fix in JSON
// terms, and quotes little of the input.
package request

import (
	"bytes"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"io"
	"net/http"
	"reflect"

	"github.com/threadroom/threadroom/api"
)

var (
	strict = json.RejectUnknownMembers(true)
	// scanned skips the check for duplicate names, which scan has already made with less memory.
	scanned = json.JoinOptions(strict, jsontext.AllowDuplicateNames(true))
)

// Body reads a request's body. If Content-Length is over the limit, it fails without reading.
func Body(r *http.Request) ([]byte, error) {
	if r.ContentLength > api.MaxBodyBytes {
		return nil, tooLarge()
	}
	if r.Body == nil || r.Body == http.NoBody {
		return nil, nil
	}
	body := bytes.NewBuffer(make([]byte, 0, max(r.ContentLength, 0)+bytes.MinRead))
	if _, err := body.ReadFrom(io.LimitReader(r.Body, api.MaxBodyBytes+1)); err != nil {
		return nil, malformed("the body did not arrive whole; send it again")
	}
	if body.Len() > api.MaxBodyBytes {
		return nil, tooLarge()
	}
	return body.Bytes(), nil
}

// Decode decodes a JSON object into the struct that into points to. Empty input counts as the empty object.
func Decode(data []byte, into any) error {
	if len(data) > api.MaxBodyBytes {
		return tooLarge()
	}
	data = Normalize(data)
	start := bytes.TrimLeft(data, " \t\r\n")
	if len(start) == 0 {
		return nil
	}
	options := strict
	if needsScan(data) {
		if err := scan(data, reflect.TypeOf(into)); err != nil {
			return err
		}
		options = scanned
	}
	err := json.Unmarshal(data, into, options)
	if err == nil && start[0] == '{' {
		return nil
	}
	// Unmarshal stops at the first error. Check the rest too, because a syntax error takes precedence.
	if err := json.Unmarshal(data, new(jsontext.Value), options); err != nil {
		return syntaxError(data, err)
	}
	if start[0] != '{' {
		return api.Errorf(api.InvalidRequest, "the JSON must be an object, {…}, not %s", kindName(jsontext.Value(start).Kind()))
	}
	return schemaError(err)
}

func tooLarge() error {
	return api.Errorf(api.TooLarge, "the body is over %d KiB; send large content as a URL", api.MaxBodyBytes>>10)
}
