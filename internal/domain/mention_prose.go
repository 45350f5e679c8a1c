package domain

import (
	"iter"
	"strings"
	"unicode"
)

const chatFence = "```"

// prose returns the writer's own words: text with its quoted lines, code fences
// and inline code replaced by spaces. It follows CommonMark, except where chat
// and mail differ: a quote ends with its line, indentation means nothing, and a
// fence may share a line with other text. Its time is linear in the text.
func prose(text string) string {
	if !strings.ContainsAny(text, ">＞`~") {
		return text
	}
	out := []byte(text)
	paragraph := 0      // the start of the current paragraph, whose inline code is not yet blanked
	chatFences := 0     // how many times the current paragraph contains chatFence
	closerAhead := true // false once a search for a closing chatFence has failed, so that it is not repeated
	endParagraph := func(end, next int) {
		blankInlineCode(out[paragraph:end])
		blank(out[end:next])
		paragraph, chatFences = next, 0
	}
	for start := 0; start < len(text); {
		line := firstLine(text[start:])
		next := start + len(line)
		content, listItem := lineContent(line)
		if listItem {
			endParagraph(start, start)
		}
		chatFences += strings.Count(content, chatFence)
		if content == "" || isQuote(content) {
			endParagraph(start, next)
		} else if fence := openingFence(content); fence != "" {
			size, _ := fencedSize(text[next:], fence)
			next += size
			endParagraph(start, next)
		} else if closerAhead && chatFences%2 == 1 && strings.HasSuffix(strings.TrimRightFunc(content, unicode.IsLower), chatFence) {
			// A fence that opens after a sentence, as in "see: ```go", counts only if it is closed.
			var size int
			if size, closerAhead = fencedSize(text[next:], chatFence); closerAhead {
				endParagraph(next, next+size)
				next += size
			}
		}
		start = next
	}
	endParagraph(len(text), len(text))
	return string(out)
}

// firstLine includes the line's ending, which is LF, CRLF or CR.
func firstLine(text string) string {
	end := strings.IndexAny(text, "\r\n")
	switch {
	case end < 0:
		return text
	case strings.HasPrefix(text[end:], "\r\n"):
		return text[:end+2]
	default:
		return text[:end+1]
	}
}

// lineContent returns a line without its indentation, its list marker and its ending.
func lineContent(line string) (content string, listItem bool) {
	padding := func(r rune) bool { return unicode.IsSpace(r) || unicode.Is(unicode.Cf, r) }
	content = strings.TrimFunc(line, padding)
	marker, rest, _ := strings.Cut(content, " ")
	afterNumber := strings.TrimLeft(marker, "0123456789")
	if marker == "-" || marker == "*" || marker == "+" || afterNumber != marker && (afterNumber == "." || afterNumber == ")") {
		return strings.TrimLeftFunc(rest, padding), true
	}
	return content, false
}

func isQuote(content string) bool {
	return strings.HasPrefix(content, ">") || strings.HasPrefix(content, "＞")
}

// openingFence returns the backticks or tildes with which a line opens a code block, or "".
func openingFence(content string) string {
	if !strings.HasPrefix(content, chatFence) && !strings.HasPrefix(content, "~~~") {
		return ""
	}
	mark := content[:1]
	language := strings.TrimLeft(content, mark)
	if strings.Contains(language, mark) {
		return ""
	}
	return content[:len(content)-len(language)]
}

// fencedSize returns the size of a code block, up to the end of the line that
// closes it. A block that nothing closes takes the whole text.
func fencedSize(text, fence string) (size int, closed bool) {
	for size < len(text) && !closed {
		line := firstLine(text[size:])
		size += len(line)
		content, _ := lineContent(line)
		closed = strings.HasSuffix(content, fence) && !isQuote(content)
	}
	return size, closed
}

// blankInlineCode blanks what lies between a run of backticks and the next run of the same length.
func blankInlineCode(paragraph []byte) {
	lastRun := map[int]int{} // by length
	for at, length := range backtickRuns(paragraph) {
		lastRun[length] = at
	}
	opened, wanted := 0, 0
	for at, length := range backtickRuns(paragraph) {
		switch wanted {
		case length:
			blank(paragraph[opened : at+length])
			wanted = 0
		case 0:
			if isEscaped(paragraph, at) {
				length--
			}
			if lastRun[length] > at {
				opened, wanted = at, length
			}
		}
	}
}

// backtickRuns yields the position and length of each run of backticks.
func backtickRuns(text []byte) iter.Seq2[int, int] {
	return func(yield func(int, int) bool) {
		for at := 0; at < len(text); at++ {
			start := at
			for at < len(text) && text[at] == '`' {
				at++
			}
			if at > start && !yield(start, at-start) {
				return
			}
		}
	}
}

func isEscaped(text []byte, at int) (escaped bool) {
	for ; at > 0 && text[at-1] == '\\'; at-- {
		escaped = !escaped
	}
	return escaped
}

func blank(text []byte) {
	for i := range text {
		text[i] = ' '
	}
}
