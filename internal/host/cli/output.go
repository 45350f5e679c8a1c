package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"iter"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/threadroom/threadroom/api"
)

// terminal is a writer that escapes control and bidirectional characters, which could manipulate a
// terminal. All output goes through one, so no command can forget to escape. It uses JSON's \uXXXX
// form, so JSON output still decodes to the same values. A write must not split a UTF-8 character.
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

// oneLine escapes newlines and tabs, so that untrusted text cannot forge a line or a column of the output.
var oneLine = strings.NewReplacer("\n", `\n`, "\t", `\t`).Replace

func writeJSON(w io.Writer, value any) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

// show prints a result: value with --json, and text without.
func (a *app) show(value any, text string) error {
	if a.JSON {
		return writeJSON(a.stdout, value)
	}
	_, err := fmt.Fprintln(a.stdout, text)
	return err
}

// showAll prints a listing: each item with --json, and a table without.
func (a *app) showAll[T any](items iter.Seq2[T, error], header []string, row func(T) []string) error {
	rows := [][]string{header}
	for item, err := range items {
		if err != nil {
			return err
		}
		if !a.JSON {
			rows = append(rows, row(item))
		} else if err := writeJSON(a.stdout, item); err != nil {
			return err
		}
	}
	if a.JSON {
		return nil
	}
	_, err := fmt.Fprintln(a.stdout, columns(rows))
	return err
}

func columns(rows [][]string) string {
	var text strings.Builder
	w := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = oneLine(cell)
		}
		fmt.Fprintln(w, strings.Join(cells, "\t"))
	}
	w.Flush()
	return strings.TrimSuffix(text.String(), "\n")
}

// note prints a status message on stderr, to keep stdout for results.
func (a *app) note(format string, args ...any) {
	text := oneLine(fmt.Sprintf(format, args...))
	if a.JSON {
		_ = writeJSON(a.stderr, map[string]string{"note": text})
	} else {
		fmt.Fprintln(a.stderr, text)
	}
}

func timestamp(t api.Time) string { return t.UTC().Format(time.RFC3339) }

func count(n int64, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return fmt.Sprintf("%d %s", n, many)
}
