package model

import "strings"

// codeTracker follows Markdown's code spans, fences and indented code, a byte at a time.
type codeTracker struct {
	fence     delimiter // the open fence, if any
	span      delimiter // the backticks of the open code span, if any
	run       delimiter // the backticks or tildes being read
	indent    int
	pastSpace bool // the line has more than its indent
	pastList  bool // the line has more than its indent and a list's or a quote's signs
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
		c.run = delimiter{char: b, length: 1, startsLine: !c.pastList}
	case b == ' ' && !c.pastSpace:
		c.indent++
	case b == '\t' && !c.pastSpace:
		c.indent += 4
	}
	c.pastSpace = c.pastSpace || b != ' ' && b != '\t'
	c.pastList = c.pastList || strings.IndexByte(" \t>-*.0123456789", b) < 0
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

// open says whether a fence or a span has begun and not ended.
func (c *codeTracker) open() bool {
	c.endRun()
	return c.fence.length > 0 || c.span.length > 0
}

// indented says whether the current line is indented as code is.
func (c *codeTracker) indented() bool { return c.indent >= 4 }

// maxSpanBytes is how far past a marker the end of its code span is looked for.
const maxSpanBytes = 1 << 10

// inCode says whether a marker that comes next is in a fence or a span, given the text after
// it. A backtick that its line never closes starts no span, so sure is false
// while more text could change the result.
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
