package model

import "strings"

// filter removes reasoning, control tokens and the agent's own name from a
// model's text. Its result does not depend on how the text is split into
// pieces: where the next bytes could change a decision, it waits for them.
type filter struct {
	prefixes []string

	input    strings.Builder
	pos      int  // input before this has been decided
	finished bool // no more input will come

	text    []byte // the answer so far
	taken   int    // how much of text take has returned
	started bool   // text is more than white space
	trim    bool   // something was removed before the answer, so white space is too
	code    codeTracker

	block            *marker        // the marker that opened the current reasoning block
	nested           bool           // the current block holds another opening marker
	held             bool           // text may yet turn out to be reasoning, so take keeps it back
	doubtful         bool           // a marker may have been misread, so take keeps the rest back until the end
	unsureOfEnd      bool           // the latest marker was in code or in a sentence, so the reasoning may go on past it
	closings         map[string]int // for lastClosing
	preambleEnds     []string       // the words that would end the reasoning that text may be
	wrapperEnd       string
	mentionEnd       int  // the position after the last opening marker that the text talked about
	reasoned         bool // some reasoning has ended
	sawUnopenedBlock bool // the text began with reasoning that had only a closing marker

	// beforeStray is the text before a surplus closing marker. It is the answer if none follows.
	beforeStray      []byte
	takenBeforeStray int
}

// newFilter returns a filter for an agent's text. With startsInReasoning, it
// holds the text back until a closing marker or the end shows what it is.
func newFilter(agent string, startsInReasoning bool) *filter {
	return &filter{prefixes: namePrefixes(agent), held: startsInReasoning}
}

func (f *filter) write(piece string) {
	f.input.WriteString(piece)
	for f.pos < f.input.Len() && f.step() {
	}
}

// finish ends the input. If a token limit truncated it, held text counts as reasoning.
func (f *filter) finish(truncated bool) {
	f.finished = true
	f.write("")
	if f.held && truncated {
		f.discard()
	}
	if !f.started && f.beforeStray != nil {
		f.text, f.taken, f.started = f.beforeStray, f.takenBeforeStray, true
	}
	f.held, f.doubtful = false, false
}

// reasoningCameApart notes that the server separates reasoning from the text itself.
func (f *filter) reasoningCameApart() {
	if !f.started {
		f.held, f.trim, f.reasoned = false, true, true
	}
}

// take returns the text that has become safe to show since the last call.
func (f *filter) take() string {
	if f.held || f.doubtful || !f.started {
		return ""
	}
	piece := string(f.text[f.taken:])
	f.taken = len(f.text)
	return piece
}

// match is the result of looking for something at the filter's position.
type match int

const (
	no match = iota
	yes
	wait // the input so far is too short to tell
)

func (f *filter) rest() string { return f.input.String()[f.pos:] }

// at looks for a string at the filter's position, in any letter case.
func (f *filter) at(literal string) match {
	switch rest := f.rest(); {
	case hasPrefixFold(rest, literal):
		return yes
	case !f.finished && hasPrefixFold(literal, rest):
		return wait
	default:
		return no
	}
}

// step consumes a marker or one byte. It returns false if it needs more input.
func (f *filter) step() bool {
	m := no
	if f.block == nil && !f.started {
		m = f.consumeOpening()
	}
	if m == no && f.block == nil {
		m = f.consumeEnding()
	}
	if m == no {
		m = f.consumeMarker()
	}
	if m == no {
		f.consumeByte()
	}
	return m != wait
}

func (f *filter) consumeByte() {
	b := f.rest()[0]
	f.pos++
	space := strings.IndexByte(" \t\r\n", b) >= 0
	if f.block != nil || space && f.trim && !f.started {
		return
	}
	f.text = append(f.text, b)
	f.code.add(b)
	f.started = f.started || !space
}

// remove skips n bytes of input. Before the answer, the white space around them goes too.
func (f *filter) remove(n int) {
	f.pos += n
	if !f.started {
		f.discard()
	}
}

// discard drops the text so far.
func (f *filter) discard() {
	f.text, f.taken, f.started, f.trim, f.code = nil, 0, false, true, codeTracker{}
}

// consumeOpening handles what counts only before the answer: the agent's name, a wrapper, a preamble.
func (f *filter) consumeOpening() match {
	for _, prefix := range f.prefixes {
		if m := f.at(prefix); m != no {
			after := f.rest()[min(len(prefix), len(f.rest())):]
			if after == "" && !f.finished {
				return wait
			}
			if after != "" && strings.IndexByte("0123456789/:", after[0]) >= 0 {
				return no // an address, such as bot:8080
			}
			f.remove(len(prefix))
			return yes
		}
	}
	for _, wrapper := range wrappers {
		if m := f.at(wrapper[0]); m != no && f.reasoned {
			inside := strings.TrimLeft(f.rest()[min(len(wrapper[0]), len(f.rest())):], " \t\r\n")
			if !f.finished && (inside == "" || inside[0] == '<' && len(inside) < maxTagBytes) {
				return wait
			}
			if startsXML(inside) {
				return no // the answer is XML, and this is its root
			}
			f.wrapperEnd = wrapper[1]
			f.remove(len(wrapper[0]))
			return yes
		}
	}
	for _, preamble := range preambles {
		switch rest := f.rest(); {
		case f.reasoned:
		case strings.HasPrefix(rest, preamble.start):
			f.held, f.preambleEnds = true, preamble.ends
		case !f.finished && strings.HasPrefix(preamble.start, rest):
			return wait
		}
	}
	return no
}

// consumeEnding handles the end of the preamble or the wrapper that consumeOpening found.
func (f *filter) consumeEnding() match {
	for _, end := range f.preambleEnds {
		if m := f.at(end); m != no {
			if m == yes {
				f.pos += len(end)
				f.endReasoning(true, false)
			}
			return m
		}
	}
	if f.wrapperEnd == "" || f.code.fence.length > 0 {
		return no
	}
	m := f.at(f.wrapperEnd)
	if m == yes {
		f.remove(len(f.wrapperEnd))
	}
	return m
}

func (f *filter) consumeMarker() match {
	if strings.IndexByte(markerStarts, f.rest()[0]) < 0 {
		return no
	}
	for i := range markers {
		marker := &markers[i]
		switch f.at(marker.text) {
		case no:
			continue
		case wait:
			return wait
		}
		switch f.talksAbout(marker) {
		case wait:
			return wait
		case yes:
			if f.block == nil && marker.role == opensBlock {
				f.mentionEnd = f.pos + len(marker.text)
			}
			return no
		}
		f.remove(len(marker.text))
		f.apply(marker)
		return yes
	}
	return no
}

func (f *filter) apply(m *marker) {
	switch {
	case m.role == opensBlock && f.block == nil:
		f.block, f.nested = m, false
	case m.role == opensBlock:
		f.nested = true
	case m.role != control && f.block != nil:
		// After a nested or a mismatched marker, the block's real end may be still to come.
		f.endReasoning(f.held, f.nested || m.family != f.block.family)
	case m.role == closesBlock:
		if f.started && !f.reasoned {
			f.sawUnopenedBlock = true
		} else if f.started && !f.held {
			f.beforeStray, f.takenBeforeStray = f.text, f.taken
		}
		f.endReasoning(true, f.unsureOfEnd)
	}
}

func (f *filter) endReasoning(textWasReasoning, holdNext bool) {
	if textWasReasoning {
		f.discard()
	}
	f.block, f.preambleEnds, f.reasoned, f.held = nil, nil, true, holdNext
}
