package address

import (
	"cmp"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/width"
)

// phoneNumber is a number as it was spelled, without its punctuation.
type phoneNumber struct {
	international bool // the digits start with a country's calling code
	digits        string
	extension     string
}

// Phone returns a phone number in E.164 form, followed by ";ext=" and its
// extension if it has one. A number without a plus sign stays bare digits, since
// no country is guessed. Any other sender, such as a brand's name, is only trimmed.
func Phone(sender string) string {
	number, ok := parsePhone(sender)
	if !ok {
		return trimmed(sender)
	}
	if number.international {
		number.digits = withoutTrunkPrefix(number.digits)
	}
	return number.String()
}

func trimmed(sender string) string { return cmp.Or(strings.TrimFunc(sender, isBlank), sender) }

func (n phoneNumber) String() string {
	text := n.digits
	if n.international {
		text = "+" + text
	}
	if n.extension != "" {
		text += ";ext=" + n.extension
	}
	return text
}

func parsePhone(sender string) (number phoneNumber, ok bool) {
	if !strings.ContainsFunc(sender, unicode.IsDigit) {
		return phoneNumber{}, false
	}
	// This fast path handles most numbers. It also ensures that everything that format 1 treated as a
	// number still is one.
	if number, ok = parseDigits(Format1Phone(trimmed(sender))); ok {
		return number, true
	}
	text := withoutPhoneScheme(strings.Trim(strings.Map(lowerLetter, visible(sender)), phoneWrappers))
	text = strings.Trim(withoutLabel(strings.Map(plainPhoneRune, text)), phoneWrappers)
	if first, _ := utf8.DecodeRuneInString(text); unicode.IsLetter(first) {
		return phoneNumber{}, false
	}
	text, extension := cutExtension(withoutURIParameters(text))
	number, ok = parseDigits(withKeypadDigits(text))
	number.extension = extension
	return number, ok
}

// phoneWrappers are the characters that may surround a number copied from a list or a sentence.
const phoneWrappers = ` "'<>,;“”„‘’«»，；、。`

// parseDigits reads text that holds only digits, punctuation and a leading plus sign.
func parseDigits(text string) (number phoneNumber, ok bool) {
	var digits []byte
	for _, r := range text {
		switch r = plainPhoneRune(r); {
		case '0' <= r && r <= '9':
			digits = append(digits, byte(r))
		case r == '+' && digits == nil:
			number.international = true
		case !isBlank(r) && !strings.ContainsRune("-.()[]/", r):
			return phoneNumber{}, false
		}
	}
	number.digits = string(digits)
	return number, digits != nil
}

// plainPhoneRune returns the ASCII form of a digit in any script, a dash, or a full-width sign.
func plainPhoneRune(r rune) rune {
	switch {
	case r < utf8.RuneSelf:
		return r
	case unicode.IsDigit(r):
		// Unicode keeps each script's digits together, from zero to nine.
		first := r
		for unicode.IsDigit(first - 1) {
			first--
		}
		return '0' + (r-first)%10
	case unicode.Is(unicode.Pd, r) || strings.ContainsRune("−ーｰ⁃·•・", r):
		return '-'
	case r == '⁓' || r == '∼':
		return '~'
	default:
		return cmp.Or(width.LookupRune(r).Folded(), r)
	}
}

func withoutPhoneScheme(text string) string {
	for _, scheme := range []string{whatsAppScheme, "tel:", "sms:", "smsto:", "mms:", "mmsto:", "rcs:", "callto:"} {
		if rest, found := strings.CutPrefix(text, scheme); found {
			text, _, _ = strings.Cut(uriTarget(rest), "&body=") // Apple's form of the query
		}
	}
	return text
}

// withoutLabel drops the words before an international number, as in "Tel. +49…" or "Ann <+1…>".
func withoutLabel(text string) string {
	label, rest, found := strings.Cut(text, "+")
	last, _ := utf8.DecodeLastRuneInString(label)
	if !found || unicode.IsLetter(last) || strings.ContainsAny(label, "0123456789@") {
		return text
	}
	return "+" + rest
}

// withoutURIParameters handles the parameters of a tel: URI (RFC 3966). It prepends a numeric
// phone-context to a local number, and drops "user=phone". It keeps other parameters, because they may
// distinguish two people.
func withoutURIParameters(text string) string {
	number, parameters, _ := strings.Cut(text, ";")
	for parameter := range strings.SplitSeq(parameters, ";") {
		if prefix, found := strings.CutPrefix(parameter, "phone-context=+"); found {
			if !strings.Contains(number, "+") {
				number = "+" + prefix + number
			}
		} else if parameter != "" && parameter != "user=phone" {
			number += ";" + parameter
		}
	}
	return number
}

var extensionSuffix = lazyRegexp(`[ ,;(]*(?:;ext=|e?xtn?|extensi[oó]n|anexo|ramal|int|доб|[x#~,;])[:. -]*(\d+)[#)]*$`)

const (
	minDigitsBeforeExtension = 5 // so that a name such as "24x7" is no number
	maxExtensionDigits       = 9 // anything longer is a second number
)

func cutExtension(text string) (number, extension string) {
	match := extensionSuffix().FindStringSubmatchIndex(text)
	if match == nil {
		return text, ""
	}
	number, extension = text[:match[0]], text[match[2]:match[3]]
	if main, _ := parseDigits(number); len(main.digits) < minDigitsBeforeExtension || len(extension) > maxExtensionDigits {
		return text, ""
	}
	return number, extension
}

var tollFreeWord = lazyRegexp(`^\+1[ (.-]*8(?:00|33|44|55|66|77|88)(?:[ ).-]*[0-9a-z]){7}$`)

// withKeypadDigits converts the letters of a number such as +1 800 FLOWERS to digits. It does so only
// for North American toll-free numbers: elsewhere, letters are more likely a remark or masked digits.
func withKeypadDigits(text string) string {
	if !strings.HasPrefix(text, "+1") || strings.Contains(text, "xx") || !tollFreeWord().MatchString(text) {
		return text
	}
	const keys = "22233344455566677778889999" // for a to z
	return strings.Map(func(r rune) rune {
		if 'a' <= r && r <= 'z' {
			return rune(keys[r-'a'])
		}
		return r
	}, text)
}
