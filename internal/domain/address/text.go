package address

import (
	"net/url"
	"regexp"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"
)

// lazyRegexp compiles a pattern when it is first needed.
func lazyRegexp(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

// isBlank reports whether r is white space or invisible.
func isBlank(r rune) bool {
	const brailleBlank, objectReplacement = '\u2800', '\ufffc'
	if r < utf8.RuneSelf {
		return r <= ' ' || r == '\x7f'
	}
	return r == brailleBlank || r == objectReplacement ||
		unicode.In(r, unicode.White_Space, unicode.Cc, unicode.Cf, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point)
}

// visible removes invisible characters, makes each kind of space a plain one,
// and trims the ends. It keeps a joiner inside a word of a script such as
// Persian, where it changes the spelling.
func visible(text string) string {
	if !strings.ContainsFunc(text, isBlank) {
		return text
	}
	const nonJoiner, joiner = '\u200c', '\u200d'
	var out strings.Builder
	var previous rune
	for text != "" {
		r, size := utf8.DecodeRuneInString(text)
		text = text[size:]
		next, _ := utf8.DecodeRuneInString(text)
		switch {
		case unicode.IsSpace(r):
			out.WriteByte(' ')
		case !isBlank(r), (r == nonJoiner || r == joiner) && takesJoiner(previous) && takesJoiner(next):
			out.WriteRune(r)
		}
		previous = r
	}
	return strings.TrimSpace(out.String())
}

func takesJoiner(r rune) bool {
	return unicode.In(r, unicode.Letter, unicode.Mark) && !isBlank(r) &&
		!unicode.In(r, unicode.Latin, unicode.Greek, unicode.Cyrillic, unicode.Han)
}

// lowerLetter lower-cases r, except for look-alikes such as the Kelvin sign. Those would become
// ordinary letters, and so could match someone else's address.
func lowerLetter(r rune) rune {
	if lower := unicode.ToLower(r); unicode.ToUpper(lower) == r {
		return lower
	}
	return r
}

// cutPrefixFold is strings.CutPrefix in any letter case, for an ASCII prefix.
func cutPrefixFold(text, prefix string) (rest string, found bool) {
	if len(text) >= len(prefix) && strings.EqualFold(text[:len(prefix)], prefix) {
		return text[len(prefix):], true
	}
	return text, false
}

// uriTarget takes what follows a URI's scheme, drops the query and decodes percent-escapes.
func uriTarget(rest string) string {
	target, _, _ := strings.Cut(strings.TrimLeft(rest, "/ "), "?")
	if decoded, err := url.PathUnescape(target); err == nil && utf8.ValidString(decoded) {
		return visible(decoded)
	}
	return target
}

func isDigits(text string) bool {
	return text != "" && strings.Trim(text, "0123456789") == ""
}
