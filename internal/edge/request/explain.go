package request

import (
	"bytes"
	stdjson "encoding/json"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"net/http"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/threadroom/threadroom/api"
)

func malformed(detail string) error {
	return &api.Error{Title: http.StatusText(http.StatusBadRequest), Status: http.StatusBadRequest, Code: api.InvalidRequest, Detail: detail}
}

// syntaxError reports the position and the cause of invalid JSON.
func syntaxError(data []byte, err error) error {
	syntax, ok := errors.AsType[*jsontext.SyntacticError](err)
	if !ok {
		return malformed("not valid JSON")
	}
	var cause string
	switch {
	case errors.Is(err, jsontext.ErrDuplicateName):
		cause = path(syntax.JSONPointer) + " is given twice"
	case !utf8.Valid(data) || bytes.IndexByte(data, 0) >= 0:
		cause = "invalid UTF-8 text; send no other encoding, and do not compress it"
	case errors.Is(err, io.ErrUnexpectedEOF):
		cause = "it ends too early"
	default:
		cause = clip(syntax.Err.Error(), 120)
	}
	before := data[:min(int(syntax.ByteOffset), len(data))]
	line := bytes.Count(before, []byte("\n")) + 1
	column := utf8.RuneCount(before[bytes.LastIndexByte(before, '\n')+1:]) + 1
	return malformed(fmt.Sprintf("not valid JSON at line %d, column %d (byte %d): %s", line, column, len(before), cause))
}

// schemaError explains why valid JSON does not fit its struct.
func schemaError(err error) error {
	fault, ok := errors.AsType[*json.SemanticError](err)
	if !ok || fault.GoType == nil {
		return fmt.Errorf("decode a request: %w", err)
	}
	at := path(fault.JSONPointer)
	if errors.Is(err, json.ErrUnknownName) {
		return api.Errorf(api.InvalidRequest, "unknown field %s; %s", at, Suggest(fault.JSONPointer.LastToken(), fieldNames(fault.GoType)))
	}
	// An api.Patch decodes its value with encoding/json.
	if patched, ok := errors.AsType[*stdjson.UnmarshalTypeError](err); ok {
		return api.Errorf(api.InvalidRequest, "%s must be %s, or null", at, expected(patched.Type))
	}
	if reflect.PointerTo(fault.GoType).Implements(reflect.TypeFor[json.Unmarshaler]()) {
		return api.Errorf(api.InvalidRequest, "%s %v", at, fault.Err) // the api types' errors are written for callers
	}
	if errors.Is(err, strconv.ErrRange) {
		return api.Errorf(api.InvalidRequest, "%s is too large a number", at)
	}
	return api.Errorf(api.InvalidRequest, "%s must be %s, not %s", at, expected(fault.GoType), kindName(fault.JSONKind))
}

func expected(t reflect.Type) string {
	switch t.Kind() {
	case reflect.Pointer:
		return expected(t.Elem())
	case reflect.String:
		return "a string"
	case reflect.Bool:
		return "true or false"
	case reflect.Slice:
		return "an array"
	case reflect.Struct, reflect.Map:
		return "an object"
	default:
		return "a number"
	}
}

func kindName(kind jsontext.Kind) string {
	switch kind {
	case '"':
		return "a string"
	case 't', 'f':
		return "a boolean"
	case '[':
		return "an array"
	case '{':
		return "an object"
	case 'n':
		return "null"
	default:
		return "a number"
	}
}

// ServerContent lists the fields of api.Content that only the server writes. Suggestions and request
// schemas omit them.
var ServerContent = []string{"code", "data", "target_event_id", "root_event_id"}

func fieldNames(t reflect.Type) []string {
	var names []string
	for _, field := range reflect.VisibleFields(t) {
		name := jsonName(field)
		if name != "" && (t != reflect.TypeFor[api.Content]() || !slices.Contains(ServerContent, name)) {
			names = append(names, name)
		}
	}
	return names
}

// path formats a JSON pointer as a field path, such as content.parts[1].body.
func path(pointer jsontext.Pointer) string {
	var b strings.Builder
	for token := range pointer.Tokens() {
		switch {
		case b.Len() > 120:
			return b.String() + "…"
		case b.Len() > 0 && madeOf(token, "0123456789"):
			b.WriteString("[" + token + "]")
			continue
		case b.Len() > 0:
			b.WriteByte('.')
		}
		if !madeOf(strings.ToLower(token), "abcdefghijklmnopqrstuvwxyz0123456789_-") {
			token = Quote(token)
		}
		b.WriteString(token)
	}
	return b.String()
}

const maxEcho = 48

func madeOf(token, letters string) bool {
	return token != "" && len(token) <= maxEcho && strings.Trim(token, letters) == ""
}

// Quote truncates and quotes a caller's text for use in an error message.
func Quote(text string) string { return strconv.Quote(clip(text, maxEcho)) }

func clip(text string, size int) string {
	if len(text) <= size {
		return text
	}
	return strings.ToValidUTF8(text[:size], "") + "…"
}
