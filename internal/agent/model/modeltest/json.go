package modeltest

import (
	"fmt"
	"net/http"

	"github.com/go-json-experiment/json"
)

// jsonf fills each %s of a JSON template with a quoted string.
func jsonf(template string, texts ...string) []byte {
	quoted := make([]any, len(texts))
	for i, text := range texts {
		encoded, err := json.Marshal(text)
		if err != nil {
			panic(err)
		}
		quoted[i] = encoded
	}
	return fmt.Appendf(nil, template, quoted...)
}

func writeJSON(w http.ResponseWriter, status int, body []byte) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	send(w, body)
}
