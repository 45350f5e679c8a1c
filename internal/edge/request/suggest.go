package request

import "strings"

// Suggest returns a hint for an unknown name: the closest accepted names or, if none is close, all of them.
func Suggest(name string, accepted []string) string {
	if len(accepted) == 0 {
		return "none is accepted here"
	}
	name = fold(clip(name, maxEcho))
	for _, near := range []func(given, known string) bool{same, oneTypoApart, shortened} {
		var found []string
		for _, known := range accepted {
			if near(name, fold(known)) {
				found = append(found, known)
			}
		}
		if len(found) > 0 {
			return "did you mean " + strings.Join(found, " or ") + "?"
		}
	}
	return "use one of " + strings.Join(accepted, ", ")
}

var separators = strings.NewReplacer("_", "", "-", "", " ", "")

func fold(name string) string { return separators.Replace(strings.ToLower(name)) }

func same(given, known string) bool { return given == known }

// oneTypoApart reports whether two names differ by one letter that was added, omitted, replaced or
// swapped with the next.
func oneTypoApart(given, known string) bool {
	for given != "" && known != "" && given[0] == known[0] {
		given, known = given[1:], known[1:]
	}
	for given != "" && known != "" && given[len(given)-1] == known[len(known)-1] {
		given, known = given[:len(given)-1], known[:len(known)-1]
	}
	swapped := len(given) == 2 && len(known) == 2 && given[0] == known[1] && given[1] == known[0]
	return swapped || max(len(given), len(known)) == 1
}

// shortened reports whether given is known with one substring removed, such as parent_id for parent_event_id.
func shortened(given, known string) bool {
	if len(given) < 3 || len(given) >= len(known) {
		return false
	}
	for i := range len(given) + 1 {
		if strings.HasPrefix(known, given[:i]) && strings.HasSuffix(known, given[i:]) {
			return true
		}
	}
	return false
}
