package cli

import (
	"fmt"
	"io"
	"strings"
	"unicode"
	"unicode/utf8"
)

// terminal spells out the characters that could drive a terminal or reorder what
// it shows. All output goes through one, so no command can forget to. The spelling
// is JSON's, which leaves the values in JSON output as they are. Each write must
// hold whole characters.
type terminal struct{ raw io.Writer }

func (t terminal) Write(p []byte) (int, error) {
	safe := make([]byte, 0, len(p))
	for _, r := range string(p) {
		if r != '\n' && r != '\t' && unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp) {
			safe = fmt.Appendf(safe, `\u%04x`, r)
		} else {
			safe = utf8.AppendRune(safe, r)
		}
	}
	if _, err := t.raw.Write(safe); err != nil {
		return 0, err
	}
	return len(p), nil
}

// oneLine keeps other people's text from passing for a line or a column of ours.
var oneLine = strings.NewReplacer("\n", `\n`, "\t", `\t`).Replace
