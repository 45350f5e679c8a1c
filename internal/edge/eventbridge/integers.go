package eventbridge

import (
	"bytes"
	"encoding/json/jsontext"
	"strconv"
	"strings"
)

// quoteHugeIntegers turns each integer that needs more than 64 bits into a JSON string. Callers'
// metadata may hold such numbers, and PutEvents rejects them, so the event could never be delivered.
func quoteHugeIntegers(detail []byte) string {
	var quoted strings.Builder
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
			quoted.Write(detail[copied : end-len(number)])
			quoted.WriteString(strconv.Quote(number))
			copied = end
		}
	}
	quoted.Write(detail[copied:])
	return quoted.String()
}
