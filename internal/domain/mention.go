package domain

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// idPunctuation lists the characters that are legal in an id, and can also end a sentence or a clause.
const idPunctuation = ".:@-"

// Mentioned returns the ids that text mentions as @id, in the order of their first mention.
// A mention is a whole word in any letter case. It does not count inside an
// e-mail address, a link, a quoted line or code.
func Mentioned(text string, ids []string) (found []string) {
	if len(ids) == 0 || !strings.Contains(text, "@") {
		return nil
	}
	text = prose(text)
	for at := 0; ; at++ {
		skip := strings.IndexByte(text[at:], '@')
		if skip < 0 {
			return found
		}
		at += skip
		rest := text[at+1:]
		for _, id := range ids {
			longer := func(other string) bool {
				return len(other) > len(id) && startsWith(rest, other) && inWord(rune(other[len(other)-1]))
			}
			if startsWith(rest, id) && !slices.Contains(found, id) && standsAlone(text[:at], rest[len(id):]) && !slices.ContainsFunc(ids, longer) {
				found = append(found, id)
			}
		}
	}
}

func startsWith(text, id string) bool {
	return len(text) >= len(id) && strings.EqualFold(text[:len(id)], id)
}

// standsAlone reports whether a mention is a whole word, given the text before and after it.
func standsAlone(before, after string) bool {
	const reach = 256 // so that a long text is not read once for each @
	near := before[max(0, len(before)-reach):]
	if strings.Contains(near, "_") { // Markdown's emphasis
		after = strings.TrimLeft(after, "_")
	}
	// The last letter of a mailbox's name may be followed by a +, a dash or an underscore.
	left, _ := utf8.DecodeLastRuneInString(strings.TrimRight(before, "+-_"))
	right, _ := utf8.DecodeRuneInString(strings.TrimLeft(after, idPunctuation))
	pause := strings.HasPrefix(after, "..") || strings.HasPrefix(after, "--")
	return left != '@' && !inWord(left) && (pause && !unicode.IsDigit(right) || !inWord(right)) && !endsInLink(near)
}

func endsInLink(text string) bool {
	return strings.HasSuffix(text, "/") && strings.Contains(text[strings.LastIndexFunc(text, unicode.IsSpace)+1:], "://")
}

// inWord reports whether r continues a word. Chinese, Japanese, Korean and Thai
// letters do not, because those scripts need no space after a mention.
func inWord(r rune) bool {
	return r == '_' || unicode.In(r, unicode.Letter, unicode.Digit, unicode.Mn) &&
		!unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul, unicode.Thai)
}
