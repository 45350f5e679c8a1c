package eventbridge

import (
	"bytes"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// quoteHugeIntegers turns each integer that needs more than 64 bits into a
// string of its digits. Callers' metadata may hold such numbers, but PutEvents
// does not take them, and an event that it refuses could never be delivered.
func quoteHugeIntegers(detail []byte) []byte {
	var quoted []byte
	copied := 0
	dec := jsontext.NewDecoder(bytes.NewBuffer(detail), jsontext.AllowDuplicateNames(true))
	for {
		token, err := dec.ReadToken()
		if err != nil {
			break
		}
		if token.Kind() != '0' {
			continue
		}
		number := token.String()
		if _, err := strconv.ParseInt(number, 10, 64); err != nil && !strings.ContainsAny(number, ".eE") {
			end := int(dec.InputOffset())
			quoted = strconv.AppendQuote(append(quoted, detail[copied:end-len(number)]...), number)
			copied = end
		}
	}
	if quoted == nil {
		return detail
	}
	return append(quoted, detail[copied:]...)
}
