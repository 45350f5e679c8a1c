package cli

import (
	"context"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/threadroom/threadroom/api"
)

// trimFileMarks removes the byte order mark and the trailing CR that a value keeps when a shell reads
// it from a Windows file. Otherwise "ann\r" and "ann" would be different senders.
func trimFileMarks(value string) string {
	return strings.TrimRight(strings.TrimPrefix(value, "\ufeff"), "\r")
}

// trimArgs applies trimFileMarks to each argument, and to the value of --flag=value.
func trimArgs(args []string) []string {
	trimmed := make([]string, len(args))
	for i, arg := range args {
		if flag, value, ok := strings.Cut(arg, "="); ok && strings.HasPrefix(flag, "--") {
			trimmed[i] = flag + "=" + trimFileMarks(value)
		} else {
			trimmed[i] = trimFileMarks(arg)
		}
	}
	return trimmed
}

// readText reads standard input as UTF-8, or in the encoding that its byte order
// mark names. It drops the mark and the final line ends.
func readText(ctx context.Context, stdin io.Reader) (string, error) {
	decoded := transform.NewReader(stdin, unicode.BOMOverride(transform.Nop))
	var text []byte
	read := make(chan error, 1)
	go func() { // a read from a terminal cannot be interrupted, only abandoned
		var err error
		text, err = io.ReadAll(io.LimitReader(decoded, api.MaxBodyBytes+1))
		read <- err
	}()
	select {
	case <-ctx.Done():
		return "", ctx.Err()
	case err := <-read:
		if err != nil {
			return "", fmt.Errorf("read standard input: %w", err)
		}
	}
	if len(text) > api.MaxBodyBytes {
		return "", api.Errorf(api.TooLarge, "standard input is over %d KiB, which is all that a request holds", api.MaxBodyBytes>>10)
	}
	if !utf8.Valid(text) {
		return "", invalid("standard input is not UTF-8 text: convert it first, with iconv for example")
	}
	return strings.TrimRight(string(text), "\r\n"), nil
}
