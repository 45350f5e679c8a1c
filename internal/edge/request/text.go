package request

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"unicode"
	"unicode/utf16"
)

// Normalize mends two harmless faults that the JSON library would refuse. It
// drops the byte order mark that some Windows tools put before UTF-8. And it
// turns each lone surrogate escape into \ufffd: JavaScript, Java and C# write one
// when they cut a string in the middle of an emoji. It never writes to data.
func Normalize(data []byte) []byte { return replaceLoneSurrogates(trimBOM(data)) }

// Blank reports whether there is no input at all.
func Blank(data []byte) bool { return len(bytes.TrimSpace(trimBOM(data))) == 0 }

func trimBOM(data []byte) []byte { return bytes.TrimPrefix(data, []byte("\xef\xbb\xbf")) }

const replacementEscape = `\ufffd`

// replaceLoneSurrogates keeps the input's length, and so the positions in errors.
// The library's AllowInvalidUTF8 is no use here: it also accepts other encodings'
// bytes, and leaves the escapes in callers' own JSON.
func replaceLoneSurrogates(data []byte) []byte {
	const size = len(replacementEscape)
	copied := false
	for i := 0; i < len(data); {
		skipped := bytes.IndexByte(data[i:], '\\')
		if skipped < 0 {
			break
		}
		i += skipped
		switch first := surrogateEscape(data[i:]); {
		case first == 0:
			i += len(`\n`) // the second byte may be an escaped backslash
		case utf16.DecodeRune(first, surrogateEscape(data[i+size:])) != unicode.ReplacementChar:
			i += 2 * size
		default:
			if !copied {
				data, copied = bytes.Clone(data), true
			}
			i += copy(data[i:], replacementEscape)
		}
	}
	return data
}

// surrogateEscape returns the surrogate whose escape data starts with, or 0.
func surrogateEscape(data []byte) rune {
	var unit [2]byte
	if len(data) < len(replacementEscape) || data[0] != '\\' || data[1] != 'u' {
		return 0
	}
	if _, err := hex.Decode(unit[:], data[2:6]); err != nil {
		return 0
	}
	if r := rune(binary.BigEndian.Uint16(unit[:])); utf16.IsSurrogate(r) {
		return r
	}
	return 0
}
