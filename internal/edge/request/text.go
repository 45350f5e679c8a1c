package request

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"unicode"
	"unicode/utf16"
)

// Normalize fixes two harmless faults that the JSON library would reject. It drops the byte order mark
// that some Windows tools write. It also replaces each lone surrogate escape with \ufffd: JavaScript,
// Java and C# write one when they cut a string in the middle of an emoji. It never modifies data.
func Normalize(data []byte) []byte { return replaceLoneSurrogates(trimBOM(data)) }

// Blank reports whether there is no input at all.
func Blank(data []byte) bool { return len(bytes.TrimSpace(trimBOM(data))) == 0 }

func trimBOM(data []byte) []byte { return bytes.TrimPrefix(data, []byte("\xef\xbb\xbf")) }

const replacementEscape = `\ufffd`

// replaceLoneSurrogates preserves the input's length, so that error positions stay correct. The
// library's AllowInvalidUTF8 option is not an alternative: it also accepts text in other encodings,
// and leaves the escapes in free-form JSON such as metadata.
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

// surrogateEscape returns the surrogate if data starts with a \uXXXX escape of one, and otherwise 0.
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
