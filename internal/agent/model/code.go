package model

import "strings"

// codeTracker reads Markdown a byte at a time, and tracks whether it is in a code span, a fence or indented code.
type codeTracker struct {
	fence      delimiter // the open fence, if any
	span       delimiter // the backticks of the open code span, if any
	run        delimiter // the backticks or tildes being read
	indent     int
	pastIndent bool // the line has text after its indent
	pastBullet bool // the line has text after its indent and any list or quote prefix, such as "1. " or "> "
}

// delimiter is a run of backticks or tildes.
type delimiter struct {
	char       byte
	length     int
	startsLine bool
}

func (c *codeTracker) add(b byte) {
	if c.run.length > 0 && b == c.run.char {
		c.run.length++
		return
	}
	c.endRun()
	switch {
	case b == '\n':
		if c.span.startsLine && c.span.length >= 3 {
			c.fence = c.span
		}
		*c = codeTracker{fence: c.fence}
		return
	case b == '`' || b == '~':
		c.run = delimiter{char: b, length: 1, startsLine: !c.pastBullet}
	case b == ' ' && !c.pastIndent:
		c.indent++
	case b == '\t' && !c.pastIndent:
		c.indent += 4
	}
	c.pastIndent = c.pastIndent || b != ' ' && b != '\t'
	c.pastBullet = c.pastBullet || strings.IndexByte(" \t>-*.0123456789", b) < 0
}

func (c *codeTracker) endRun() {
	run := c.run
	c.run = delimiter{}
	switch {
	case run.length == 0:
	case c.fence.length > 0:
		if run.startsLine && run.char == c.fence.char && run.length >= c.fence.length {
			c.fence = delimiter{}
		}
	case run.char == '~':
		if run.startsLine && run.length >= 3 {
			c.fence = run
		}
	case c.span.length == 0:
		c.span = run
	case c.span.length == run.length:
		c.span = delimiter{}
	}
}

// open reports whether a fence or a span is still open.
func (c *codeTracker) open() bool {
	c.endRun()
	return c.fence.length > 0 || c.span.length > 0
}

func (c *codeTracker) inIndentedCode() bool { return c.indent >= 4 }

// maxSpanBytes is how far to look ahead for the backtick that closes a code span.
const maxSpanBytes = 1 << 10

// inCode reports whether the next marker is in a fence or a span, given the text after the marker. A backtick
// opens a span only if another follows on the same line, so sure is false while more text could close it.
func (c *codeTracker) inCode(after string) (in, sure bool) {
	c.endRun()
	if c.fence.length > 0 {
		return true, true
	}
	if c.span.length == 0 {
		return false, true
	}
	after = after[:min(len(after), maxSpanBytes)]
	if i := strings.IndexAny(after, "`\n"); i >= 0 {
		return after[i] == '`', true
	}
	return false, len(after) == maxSpanBytes
}
