package domain

import (
	"bytes"
	"encoding/json/jsontext"
	"fmt"
	"regexp"
	"strings"

	"github.com/threadroom/threadroom/api"
)

const (
	defaultWritesPerMinute = 300
	maxWritesPerMinute     = 1_000_000
)

// WriteLimit returns how many writes a minute each participant may make over
// sockets, or 0 for any number. The channel may be nil.
func (c *Channel) WriteLimit() int64 {
	if c == nil || c.WritesPerMinute == nil {
		return defaultWritesPerMinute
	}
	return *c.WritesPerMinute
}

// CountWrite counts one of a participant's writes, or refuses it.
func (q *Quota) CountWrite(limit int64, now Instant) error {
	if q.count(perMinute, int(limit), now) {
		return nil
	}
	return api.Errorf(api.RateLimited, "this participant has reached the channel's max_writes_per_minute of %d: wait, then try again", limit)
}

// CheckSocketContent refuses content that only the backend may send. A bridge would deliver
// a template in the business's name, and a page could run a URL such as javascript: as a script.
func CheckSocketContent(path string, c *Content) error {
	if c.Type == "template" {
		return invalid("%s.type template cannot be sent over a socket: have the backend send it", path)
	}
	if c.URL != nil && !isWebURL(*c.URL) {
		return notWebURL(path + ".url")
	}
	if c.ThumbnailURL != nil && !isWebURL(*c.ThumbnailURL) {
		return notWebURL(path + ".thumbnail_url")
	}
	for i, list := range [][]byte{c.Buttons, c.Cards, c.QuickReplies} {
		if hasNonWebURL(list) {
			return notWebURL("each URL in " + path + "." + [...]string{"buttons", "cards", "quick_replies"}[i])
		}
	}
	for i := range c.Parts {
		if err := CheckSocketContent(fmt.Sprintf("%s.parts[%d]", path, i), &c.Parts[i]); err != nil {
			return err
		}
	}
	return nil
}

func notWebURL(field string) error {
	return invalid("%s must start with http:// or https:// when it is sent over a socket", field)
}

func isWebURL(text string) bool {
	scheme, _, found := strings.Cut(text, "://")
	return found && (strings.EqualFold(scheme, "http") || strings.EqualFold(scheme, "https"))
}

// urlMember matches the end of a JSON pointer to a member such as image_url, or to an entry of its list.
var urlMember = regexp.MustCompile(`(?i)(url|uri|href|link|src)s?(/\d+)*$`)

// hasNonWebURL reports whether JSON has a member that is named like a URL, and whose value is not an http or https URL.
func hasNonWebURL(value []byte) bool {
	if value == nil {
		return false
	}
	decoder := jsontext.NewDecoder(bytes.NewBuffer(value))
	for {
		token, err := decoder.ReadToken()
		if err != nil {
			return false // the end: the request's decoder has checked the syntax
		}
		kind, read := decoder.StackIndex(decoder.StackDepth())
		if isName := kind == '{' && read%2 == 1; isName || token.Kind() != '"' {
			continue
		}
		if text := token.String(); text != "" && !isWebURL(text) && urlMember.MatchString(string(decoder.StackPointer())) {
			return true
		}
	}
}
