package address

import "regexp"

// trunkRule is libphonenumber's rule for the prefixes that are dialled only
// inside one country, such as the 0 of +49 (0) 30.
type trunkRule struct {
	prefix      func() *regexp.Regexp
	replacement string                // used if the prefix's last group matched; otherwise the prefix is dropped
	national    func() *regexp.Regexp // the shape of a number without the prefix
}

func newTrunkRule(prefix, replacement, national string) trunkRule {
	return trunkRule{lazyRegexp(`^(?:` + prefix + `)`), replacement, lazyRegexp(`^(?:` + national + `)$`)}
}

// withoutTrunkPrefix takes the digits of an international number, and removes a
// trunk prefix or carrier code from behind its calling code.
func withoutTrunkPrefix(digits string) string {
	// A calling code has one to three digits, and none is the start of another.
	for size := 1; size <= min(3, len(digits)); size++ {
		if rule, ok := trunkRules[digits[:size]]; ok {
			return digits[:size] + rule.apply(digits[size:])
		}
	}
	return digits
}

// apply changes a number only if the result has the shape of a real one.
func (r trunkRule) apply(number string) string {
	match := r.prefix().FindStringSubmatchIndex(number)
	if match == nil {
		return number
	}
	stripped := number[match[1]:]
	if match[len(match)-1] >= 0 {
		stripped = string(r.prefix().ExpandString(nil, r.replacement, number, match)) + stripped
	}
	if stripped == number || !r.national().MatchString(stripped) {
		return number
	}
	return r.apply(stripped) // repeat, so that normalising the result again changes nothing
}
