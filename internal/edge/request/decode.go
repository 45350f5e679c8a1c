// Package request is the one strict decoder for HTTP bodies and socket frames.
//
// Strictness protects the caller: a mistyped parent_id that was ignored would
// lose a thread without a word. Every refusal is an [api.Error] that names the
// place and the fix in JSON's terms, and repeats little of the input.
package request

import (
	"bytes"
	"io"
	"net/http"
	"reflect"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/threadroom/threadroom/api"
)

var (
	strict = json.RejectUnknownMembers(true)
	// scanned leaves out the check for repeated names, which scan makes in less memory.
	scanned = json.JoinOptions(strict, jsontext.AllowDuplicateNames(true))
)

// Body reads a request's body. One that announces itself as too large is not read at all.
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

// Decode reads a JSON object into the struct that into points to. No input at
// all is the empty object.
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
	// Unmarshal stops at the first fault, and broken syntax further on is the graver one.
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
