package domain

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/threadroom/threadroom/api"
)

// Ref names a room.
type Ref struct{ Org, Room string }

// Check refuses a Ref whose ids are malformed.
func (r Ref) Check() error {
	if err := CheckOrg(r.Org); err != nil {
		return err
	}
	return CheckID("room_id", r.Room)
}

const maxIDBytes = 128

var idSyntax = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._:@-]*$`)

// CheckID refuses a malformed room, channel or organization id. No id holds a
// '#', which is what lets the store join them into keys.
func CheckID(field, id string) error {
	if id == "" {
		return invalid("%s is required, and cannot be empty", field)
	}
	if len(id) > maxIDBytes || !idSyntax.MatchString(id) {
		return invalid("%s %s is no id: use up to %d letters, digits and . _ : @ -, starting with a letter or a digit",
			field, Quote(id), maxIDBytes)
	}
	return nil
}

// CheckOrg refuses a malformed tenant.
func CheckOrg(org string) error { return CheckID(api.OrganizationHeader, org) }

// Digest hashes callers' text for use in a key. Each part is length-prefixed,
// so no two lists of parts run together.
func Digest(parts ...string) string {
	buf := make([]byte, 0, 256)
	for _, part := range parts {
		buf = append(binary.AppendUvarint(buf, uint64(len(part))), part...)
	}
	sum := sha256.Sum256(buf)
	return base64.RawURLEncoding.EncodeToString(sum[:18])
}

// Quote returns callers' text in a form that is short and safe in an error.
func Quote(text string) string {
	const most = maxIDBytes + 2
	if len(text) > most {
		return fmt.Sprintf("%q…", Cut(text, most))
	}
	return fmt.Sprintf("%q", text)
}

// Cut shortens text to at most n bytes without splitting a character.
func Cut(text string, n int) string {
	if len(text) <= n {
		return text
	}
	for n > 0 && !utf8.RuneStart(text[n]) {
		n--
	}
	return text[:n]
}

// OneOf reads a choice in any letter case. "" is the first of the choices.
func OneOf[T ~string](field string, value T, choices ...T) (T, error) {
	folded := T(fold(string(value)))
	if folded == "" {
		return choices[0], nil
	}
	if !slices.Contains(choices, folded) {
		return "", invalid("%s is %s: use one of %q", field, Quote(string(value)), choices)
	}
	return folded, nil
}

func fold(word string) string { return strings.ToLower(strings.TrimSpace(word)) }

func invalid(format string, args ...any) error {
	return api.Errorf(api.InvalidRequest, format, args...)
}
