package address

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/net/idna"
	"golang.org/x/text/unicode/norm"
	"golang.org/x/text/width"
)

const mailtoScheme = "mailto:"

// Email returns a bare address in lower case, with its local part in NFC and its domain in ASCII. Text
// with an @ but no single valid address is only cleaned up and lower-cased. Text without an @ is
// returned unchanged.
func Email(sender string) string {
	// Wrappings nest, as in a quoted mailto: link, so repeat until none is left.
	const maxPasses = 8
	text := sender
	for range maxPasses {
		next := withoutWrapping(text)
		if next == text || !strings.Contains(next, "@") {
			return text
		}
		text = next
	}
	return sender
}

// EmailVariants returns the Unicode spelling of a canonical address that has a punycode domain, or nil.
func EmailVariants(address string) []string {
	local, domain, _ := strings.CutLast(address, "@")
	if !strings.Contains(domain, "xn--") {
		return nil
	}
	domain, err := idna.Registration.ToUnicode(domain)
	if err != nil {
		return nil
	}
	return []string{local + "@" + domain}
}

func withoutWrapping(text string) string {
	if !strings.ContainsAny(text, "@＠%=") {
		return text
	}
	text = unwrap(withoutEncodedWords(visible(text)))
	if rest, found := cutPrefixFold(text, mailtoScheme); found {
		text = uriTarget(rest)
	}
	for _, sign := range [][2]string{{"＠", "@"}, {"＜", "<"}, {"＞", ">"}} {
		if !strings.Contains(text, sign[1]) { // with an ASCII sign present, the full-width one is part of a name
			text = strings.Replace(text, sign[0], sign[1], 1)
		}
	}
	text = strings.Map(lowerLetter, withoutDisplayName(text))
	if mailbox, ok := canonicalMailbox(text); ok {
		return mailbox
	}
	if mailbox, ok := findMailbox(text); ok {
		return mailbox
	}
	return text
}

var quotePairs = [][2]string{{`"`, `"`}, {"'", "'"}, {"`", "`"}, {"“", "”"}, {"„", "“"}, {"‘", "’"}, {"«", "»"}, {"「", "」"}}

// unwrap removes the separators and the pair of quotes that a list or a sentence puts around an address.
func unwrap(text string) string {
	const separators = " ,;，；、"
	text = strings.TrimRight(strings.TrimLeft(text, separators), separators+".:。")
	for _, pair := range quotePairs {
		inner, opened := strings.CutPrefix(text, pair[0])
		inner, closed := strings.CutSuffix(inner, pair[1])
		if opened && closed && (pair[0] != `"` || !strings.Contains(strings.ReplaceAll(inner, `\"`, ""), `"`)) {
			return strings.TrimRight(strings.TrimSpace(inner), separators+".")
		}
	}
	return text
}

// canonicalMailbox accepts only a bare address, local@domain.
func canonicalMailbox(text string) (mailbox string, ok bool) {
	local, domain, found := strings.CutLast(text, "@")
	if !found || local == "" {
		return "", false
	}
	quoted := len(local) > 2 && local[0] == '"' && local[len(local)-1] == '"'
	domain, ok = asciiDomain(domain)
	if !ok || !quoted && strings.ContainsAny(local, ` "(),:;<>@[\]`) {
		return "", false
	}
	return lowerNFC(local) + "@" + domain, true
}

// asciiDomain converts a domain to punycode. A domain that is not valid for registration stays in
// Unicode, because IDNA's looser mappings would merge look-alike domains.
func asciiDomain(domain string) (ascii string, ok bool) {
	domain = lowerNFC(strings.TrimRight(strings.ReplaceAll(width.Fold.String(domain), "。", "."), "."))
	foreign := func(r rune) bool {
		return !unicode.In(r, unicode.Letter, unicode.Digit, unicode.Mark, unicode.Join_Control) && !strings.ContainsRune(".-_·・", r)
	}
	if domain == "" || strings.ContainsFunc(domain, foreign) {
		return "", false
	}
	if utf8.RuneCountInString(domain) < len(domain) {
		if ascii, err := idna.Registration.ToASCII(domain); err == nil {
			return ascii, true
		}
	}
	return domain, true
}

// lowerNFC normalises text to NFC and lower-cases it. It skips NFC if that would replace a look-alike,
// such as the Kelvin sign, with an ordinary letter.
func lowerNFC(text string) string {
	lookAlike := func(r rune) bool {
		normal := norm.NFC.String(string(r))
		return normal != string(r) && utf8.RuneCountInString(normal) == 1
	}
	if !norm.NFC.IsNormalString(text) && !strings.ContainsFunc(text, lookAlike) {
		text = norm.NFC.String(text)
	}
	return strings.Map(lowerLetter, text)
}
