package address

import "strings"

const whatsAppScheme = "whatsapp:"

// WhatsApp returns a phone number as Phone does, but always with a plus sign and
// in its country's present numbering plan. An id that is no phone number is
// returned without "whatsapp:" and without a device suffix.
func WhatsApp(sender string) string {
	id, _ := cutPrefixFold(visible(sender), whatsAppScheme)
	id = strings.TrimSpace(id)
	if isBusinessScopedID(id) {
		return id
	}
	spelling := sender
	if user, server, ok := parseJID(id); ok {
		if server != "c.us" && server != "s.whatsapp.net" {
			return user + "@" + server
		}
		spelling = user
	} else if path, found := strings.CutPrefix(strings.TrimPrefix(id, "https://"), "wa.me/"); found {
		spelling = uriTarget(path)
	}
	number, ok := parsePhone(spelling)
	if !ok {
		return trimmed(sender)
	}
	number.international = true
	number.digits = presentNumbering(withoutTrunkPrefix(number.digits))
	return number.String()
}

// WhatsAppVariants returns other spellings of a canonical address that WhatsApp or a provider commonly
// sends. A variant may belong to another person, so the caller must keep only those for which
// [WhatsApp] returns address.
func WhatsAppVariants(address string) []string {
	if isBusinessScopedID(address) {
		return []string{whatsAppScheme + address}
	}
	if digits, ok := strings.CutPrefix(address, "+"); ok {
		if old, ok := oldNumbering(digits); ok {
			return []string{"+" + old}
		}
	}
	return nil
}

var businessScopedID = lazyRegexp(`^[A-Z]{2}\.(?:ENT\.)?[A-Za-z0-9]+$`)

// isBusinessScopedID recognises the id that a business gets in place of a user's number, such as US.1349.
func isBusinessScopedID(id string) bool {
	return len(id) > 3 && id[2] == '.' && businessScopedID().MatchString(id)
}

var jid = lazyRegexp(`^(\+?[\d -]+)(?:(?:[._]\d)?:\d+)?@(c\.us|s\.whatsapp\.net|lid|g\.us)$`)

// parseJID splits an id of the form user[:device]@server, as gateways give it.
func parseJID(id string) (user, server string, ok bool) {
	if !strings.Contains(id, "@") {
		return "", "", false
	}
	match := jid().FindStringSubmatch(strings.Map(lowerLetter, id))
	if match == nil {
		return "", "", false
	}
	return match[1], match[2], true
}
