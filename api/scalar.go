package api

import (
	"encoding/json"
	"errors"
	"math"
	"strconv"
	"strings"
	"time"
)

// Time is an instant that is written in UTC to the microsecond, and read from
// any RFC 3339 spelling that has an offset.
type Time struct{ time.Time }

// MarshalJSON implements [json.Marshaler].
func (t Time) MarshalJSON() ([]byte, error) {
	// Package time formats RFC3339 several times faster than any other layout, so the microseconds are added afterwards.
	text := t.UTC().AppendFormat(append(make([]byte, 0, 32), '"'), time.RFC3339)
	zone := len(text) - len("Z")
	text = strconv.AppendInt(text[:zone], int64(1e6+t.Nanosecond()/1e3), 10) // the leading 1 keeps the zeros
	text[zone] = '.'
	return append(text, `Z"`...), nil
}

// UnmarshalJSON implements [json.Unmarshaler].
func (t *Time) UnmarshalJSON(data []byte) error {
	var text string
	if json.Unmarshal(data, &text) == nil {
		// RFC 3339 also allows lower case, and a space for the T.
		text = strings.Replace(strings.ToUpper(strings.TrimSpace(text)), " ", "T", 1)
		// The second layout is what strftime's %z writes.
		for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05Z0700"} {
			if parsed, err := time.Parse(layout, text); err == nil {
				t.Time = parsed
				return nil
			}
		}
	}
	return errors.New("must be an RFC 3339 time with an offset, on a day that exists, such as 2030-01-31T09:30:00Z")
}

// Whole is an integer that also decodes from JSON such as 300.0 and 3e2, which is how some languages
// write integers.
type Whole int64

// UnmarshalJSON implements [json.Unmarshaler].
func (w *Whole) UnmarshalJSON(data []byte) error {
	if string(data) == "null" {
		return nil
	}
	if n, err := strconv.ParseInt(string(data), 10, 64); err == nil {
		*w = Whole(n)
		return nil
	}
	f, err := strconv.ParseFloat(string(data), 64)
	switch {
	case strings.HasPrefix(string(data), `"`):
		return errors.New("must be a whole number, without quotes")
	case math.Abs(f) > 1<<53:
		return errors.New("is too large for a whole number")
	case err != nil || f != math.Trunc(f):
		return errors.New("must be a whole number")
	}
	*w = Whole(f)
	return nil
}

// Patch is a field of a PATCH body: left alone, set, or removed with null.
type Patch[T any] struct {
	Named bool
	Value *T // nil removes
}

// Set returns a Patch that sets the field.
func Set[T any](value T) Patch[T] { return Patch[T]{Named: true, Value: &value} }

// Remove returns a Patch that returns the field to its default.
func Remove[T any]() Patch[T] { return Patch[T]{Named: true} }

// MarshalJSON implements [json.Marshaler].
func (p Patch[T]) MarshalJSON() ([]byte, error) { return json.Marshal(p.Value) }

// UnmarshalJSON implements [json.Unmarshaler].
func (p *Patch[T]) UnmarshalJSON(data []byte) error {
	p.Named = true
	return json.Unmarshal(data, &p.Value)
}
