package address

import (
	"strings"
	"unicode"
)

// The functions in this file reproduce the addresses stored in storage format 1, so their results must
// never change.

// Format1Email returns the address that storage format 1 gave a sender of e-mail.
func Format1Email(sender string) string {
	if !strings.Contains(sender, "@") {
		return sender
	}
	return strings.Map(lowerLetter, withoutDisplayName(strings.TrimSpace(sender)))
}

// Format1Phone returns the address that storage format 1 gave a sender of SMS, MMS or RCS.
func Format1Phone(sender string) string { return format1Number(sender, false) }

// Format1WhatsApp returns the address that storage format 1 gave a sender on WhatsApp.
func Format1WhatsApp(sender string) string { return format1Number(sender, true) }

func format1Number(sender string, supplyPlus bool) string {
	number := strings.Map(func(r rune) rune {
		if unicode.IsSpace(r) || unicode.In(r, unicode.Pd, unicode.Cf) || strings.ContainsRune(".()[]", r) {
			return -1
		}
		return lowerLetter(r)
	}, sender)
	number = strings.TrimPrefix(strings.TrimPrefix(number, whatsAppScheme), "tel:")
	digits, hasPlus := strings.CutPrefix(number, "+")
	if !isDigits(digits) {
		return sender
	}
	return phoneNumber{international: hasPlus || supplyPlus, digits: digits}.String()
}
