package address

import "strings"

// A WhatsApp account keeps the number it was registered with, even after its country changes the
// numbering plan. In these countries, one phone can therefore have two numbers.
const (
	argentina  = "54"
	benin      = "229"
	brazil     = "55"
	ivoryCoast = "225"
	mexico     = "52"
)

// presentNumbering returns the digits of an international number as they are dialled today.
func presentNumbering(digits string) string {
	switch code, national := cutRenumberedCountry(digits); {
	case code == argentina:
		return argentineMobile(national)
	case code == benin && len(national) == 8 && startsWithAny(national, "24569"):
		return benin + "01" + national
	case code == brazil && len(national) == 10 && lacksNinthDigit(national[:2], national[2:]):
		return brazil + national[:2] + "9" + national[2:]
	case code == ivoryCoast && len(national) == 8:
		return ivoryCoast + ivorianOperator(national) + national
	case code == mexico && len(national) == 11 && national[0] == '1':
		return mexico + national[1:]
	default:
		return digits
	}
}

// oldNumbering is the inverse of presentNumbering: it returns the number's likely form in the old numbering plan.
func oldNumbering(digits string) (old string, ok bool) {
	switch code, national := cutRenumberedCountry(digits); {
	case code == argentina && len(national) == 11:
		return code + national[1:], true
	case (code == benin || code == ivoryCoast) && len(national) == 10:
		return code + national[2:], true
	case code == brazil && len(national) == 11:
		return code + national[:2] + national[3:], true
	case code == mexico && len(national) == 10:
		return code + "1" + national, true
	default:
		return "", false
	}
}

func cutRenumberedCountry(digits string) (code, national string) {
	for _, code := range []string{argentina, benin, brazil, ivoryCoast, mexico} {
		if national, found := strings.CutPrefix(digits, code); found {
			return code, national
		}
	}
	return "", digits
}

// argentineMobile adds the 9 that WhatsApp puts before the area code, and removes a domestic 0 or 15
// prefix. This cannot merge two lines: the 9 is only a dialling prefix, and the ten digits after it
// identify one line, fixed or mobile.
func argentineMobile(national string) string {
	line := withoutTrunkPrefix(argentina + strings.TrimPrefix(national, "9"))[len(argentina):]
	line = strings.TrimPrefix(line, "9")
	if len(line) == 10 && startsWithAny(line, "123") {
		return argentina + "9" + line
	}
	return argentina + national
}

// lacksNinthDigit reports whether an eight-digit Brazilian number is a mobile number, which now has a
// ninth digit. Landlines start with 2 to 5. In area codes below 30, where WhatsApp does use the ninth
// digit, numbers that start with 70, 77, 78 or 79 are radio lines, which never got one.
func lacksNinthDigit(area, local string) bool {
	radio := area < "30" && local[0] == '7' && startsWithAny(local[1:], "0789")
	return !strings.Contains(area, "0") && local[0] >= '6' && !radio
}

// ivorianOperator returns the two-digit prefix that the new numbering plan adds to an eight-digit
// mobile number. The number's second digit identifies the operator. It returns "" for a landline, or
// for a range that was not migrated.
func ivorianOperator(national string) string {
	switch {
	case startsWithAny(national, "123"), national[1] <= '3' && !startsWithAny(national, "0457"):
		return ""
	case national[1] <= '3':
		return "01"
	case national[1] <= '6':
		return "05"
	default:
		return "07"
	}
}

func startsWithAny(number, digits string) bool { return strings.IndexAny(number, digits) == 0 }
