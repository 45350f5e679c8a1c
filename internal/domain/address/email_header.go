package address

import (
	"io"
	"mime"
	"net/mail"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// withoutDisplayName returns the address in a From header, or the whole header if it finds none. Its
// results must not change, because Format1Email uses it: add new spellings to findMailbox instead.
func withoutDisplayName(header string) string {
	if parsed, err := mail.ParseAddress(header); err == nil {
		return strings.Trim((&mail.Address{Address: parsed.Address}).String(), "<>") // with its quotes, if it needs them
	}
	// Mail in the wild has names that the RFC forbids: Doe, Ann <ann@example.com>.
	if name, rest, found := strings.CutLast(header, "<"); found {
		inner, closed := strings.CutSuffix(strings.TrimRight(rest, ";, "), ">")
		inner = strings.TrimSpace(inner)
		if closed && strings.Count(inner, "@") == 1 && strings.Trim(inner, "@") == inner && !strings.ContainsAny(inner, `>()" `) && !namesAnother(name, inner) {
			return inner
		}
	}
	return header
}

// namesAnother reports whether a display name may hold a second address, which could be the sender's real one.
func namesAnother(name, address string) bool {
	words := strings.FieldsFunc(name, func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune("<>(),;", r) })
	return strings.Contains(name, ">") || slices.ContainsFunc(words, func(word string) bool {
		return word != "@" && strings.Contains(word, "@") && !strings.EqualFold(strings.Trim(word, `'"`), address)
	})
}

const encodedWord = `=\?[^?\s]+\?[bBqQ]\?[^?]*\?=` // RFC 2047

var (
	encodedName   = lazyRegexp(`(?:` + encodedWord + `)+([ <\[])`)
	encodedHeader = lazyRegexp(`^(?:` + encodedWord + ` *)+$`)
	// Only the address matters, and it is ASCII in any charset, so none is converted.
	anyCharset = mime.WordDecoder{CharsetReader: func(_ string, r io.Reader) (io.Reader, error) { return r, nil }}
)

// withoutEncodedWords replaces an RFC 2047 encoded display name with an empty one. It decodes only a
// header that is entirely encoded, because an encoded name could hide someone else's address.
func withoutEncodedWords(header string) string {
	if !strings.Contains(header, "=?") {
		return header
	}
	if !encodedHeader().MatchString(header) {
		return encodedName().ReplaceAllString(header, `""$1`)
	}
	if decoded, err := anyCharset.DecodeHeader(header); err == nil {
		return strings.ToValidUTF8(decoded, string(unicode.ReplacementChar))
	}
	return header
}

var (
	// A word that holds an @. A bar ends it, as in Slack's <mailto:address|address>.
	wordWithAt = lazyRegexp(`[^ <>\[\](),;@]*@[^ <>\[\](),;|]*`)
	// What may follow a sender's address: closing brackets, and a comment.
	headerEnd = lazyRegexp(`^[ >\])]*(?:\([^()]*\))?$`)
)

// findMailbox extracts the address from a header that is not valid under the RFCs, such as Outlook's
// "Ann [mailto:ann@example.com]". It fails if the text holds two different addresses.
func findMailbox(text string) (mailbox string, ok bool) {
	end := 0
	for _, span := range wordWithAt().FindAllStringIndex(text, -1) {
		word := text[span[0]:span[1]]
		if word == "@" {
			continue // Ann @ Acme
		}
		found, ok := canonicalMailbox(withoutMailLabel(unwrap(strings.TrimPrefix(word, "|"))))
		if !ok || mailbox != "" && found != mailbox || mailbox == "" && !isName(text[:span[0]], word) {
			return "", false
		}
		mailbox, end = found, span[1]
	}
	return mailbox, mailbox != "" && headerEnd().MatchString(text[end:])
}

// withoutMailLabel drops "mailto:", or a label such as "From:" or Exchange's "SMTP:".
func withoutMailLabel(word string) string {
	if rest, found := cutPrefixFold(word, mailtoScheme); found {
		return uriTarget(rest)
	}
	if label, rest, found := strings.Cut(word, ":"); found && label != "" && strings.TrimFunc(label, unicode.IsLetter) == "" {
		return rest
	}
	return word
}

// isName reports whether the text before an address is a name or a label, rather than the start of the
// address. For example, "ann. lee@example.com" must not become lee@example.com.
func isName(before, address string) bool {
	name := strings.TrimRight(before, " ")
	first, _ := utf8.DecodeRuneInString(address)
	switch {
	case strings.Contains(name, ">"):
		return false // the end of another address
	case name == "" || strings.ContainsAny(name[len(name)-1:], "<[(:"):
		return true
	case name == before:
		return false
	case strings.HasSuffix(name, `"`) || unicode.Is(unicode.Quotation_Mark, first) || strings.HasPrefix(address, mailtoScheme):
		return true
	}
	// In "Ann Lee ann@example.com", the address repeats a word of the name.
	words := func(text string) []string {
		return strings.FieldsFunc(text, func(r rune) bool { return !unicode.IsLetter(r) })
	}
	local, _, _ := strings.Cut(address, "@")
	return slices.ContainsFunc(words(name), func(word string) bool { return slices.Contains(words(local), word) })
}
