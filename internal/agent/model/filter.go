package model

import "strings"

// filter is a streaming parser that removes reasoning, control tokens and the agent's own name from a
// model's text: "<think>Hmm.</think>bot: Hello" becomes "Hello". The answer does not depend on how the
// text is split into pieces, because the parser waits whenever more input could change a decision.
type filter struct {
	namePrefixes []string

	input    strings.Builder
	pos      int  // the offset of the first byte that is not parsed yet
	finished bool // no more input will come

	answer    []byte      // the output so far
	taken     int         // how many bytes of answer take has returned
	hasAnswer bool        // answer holds more than white space
	trimSpace bool        // drop leading white space, because something before it was removed
	code      codeTracker // the Markdown state at the end of answer

	block            *marker        // the marker that opened the current reasoning block; nil outside a block
	nestedBlock      bool           // the current block contains a second opening marker
	maybeReasoning   bool           // a later closing marker may show that answer is reasoning, so take buffers it
	bufferRest       bool           // a marker may have been misread, so take buffers until the input ends
	ambiguousClose   bool           // the latest marker was in code or mid-sentence, so the reasoning may continue
	lastCloses       map[string]int // the cache of lastClose
	preambleEnds     []string       // the phrases that end the current preamble, such as "Here is my response:"
	wrapperEnd       string         // the closing tag of the current wrapper, such as "</answer>"
	mentionEnd       int            // the offset after the last opening marker that isMention kept as text
	reasoningEnded   bool           // a block, a preamble or the server's separate reasoning came earlier
	sawUnopenedBlock bool           // the input began with reasoning that had no opening marker: "Hmm.</think>"

	// fallback keeps the text that a stray closing marker discarded, and becomes the answer
	// if nothing follows. In "<think>Hmm.</think>Hi</think>" it is "Hi".
	fallback      []byte
	fallbackTaken int
}

// newFilter returns a filter for the answer of the named agent. Set startsInReasoning if the chat template may have
// opened a reasoning block: the filter then buffers the text until a closing marker or the end of input.
func newFilter(agentName string, startsInReasoning bool) *filter {
	return &filter{namePrefixes: namePrefixes(agentName), maybeReasoning: startsInReasoning}
}

func (f *filter) write(piece string) {
	f.input.WriteString(piece)
	for f.pos < f.input.Len() && f.step() {
	}
}

// finish ends the input. If a token limit truncated it, text that may be reasoning is dropped.
func (f *filter) finish(truncated bool) {
	f.finished = true
	f.write("")
	if f.maybeReasoning && truncated {
		f.discardAnswer()
	}
	if !f.hasAnswer && f.fallback != nil {
		f.answer, f.taken, f.hasAnswer = f.fallback, f.fallbackTaken, true
	}
	f.maybeReasoning, f.bufferRest = false, false
}

// noteSeparateReasoning records that the server sends reasoning in its own field, so the text is the answer.
func (f *filter) noteSeparateReasoning() {
	if !f.hasAnswer {
		f.maybeReasoning, f.trimSpace, f.reasoningEnded = false, true, true
	}
}

// take returns the text that has become safe to show since the last call.
func (f *filter) take() string {
	if f.maybeReasoning || f.bufferRest || !f.hasAnswer {
		return ""
	}
	piece := string(f.answer[f.taken:])
	f.taken = len(f.answer)
	return piece
}

// match is the result of looking for something at the filter's position.
type match int

const (
	no match = iota
	yes
	needMore // the input so far is too short to tell
)

func (f *filter) rest() string { return f.input.String()[f.pos:] }

// lookingAt reports whether the unparsed input starts with literal, ignoring case.
func (f *filter) lookingAt(literal string) match {
	switch rest := f.rest(); {
	case hasPrefixFold(rest, literal):
		return yes
	case !f.finished && hasPrefixFold(literal, rest):
		return needMore
	default:
		return no
	}
}

// step consumes a marker or one byte. It returns false if it needs more input.
func (f *filter) step() bool {
	m := no
	if f.block == nil && !f.hasAnswer {
		m = f.consumePrefix()
	}
	if m == no && f.block == nil {
		m = f.consumeTerminator()
	}
	if m == no {
		m = f.consumeMarker()
	}
	if m == no {
		f.consumeByte()
	}
	return m != needMore
}

func (f *filter) consumeByte() {
	b := f.rest()[0]
	f.pos++
	space := strings.IndexByte(" \t\r\n", b) >= 0
	if f.block != nil || space && f.trimSpace && !f.hasAnswer {
		return
	}
	f.answer = append(f.answer, b)
	f.code.add(b)
	f.hasAnswer = f.hasAnswer || !space
}

// remove skips n bytes of input. If the answer has not started, it also drops the white space around them.
func (f *filter) remove(n int) {
	f.pos += n
	if !f.hasAnswer {
		f.discardAnswer()
	}
}

func (f *filter) discardAnswer() {
	f.answer, f.taken, f.hasAnswer, f.trimSpace, f.code = nil, 0, false, true, codeTracker{}
}

// consumePrefix handles what has a meaning only before the answer starts: the agent's name ("bot:"),
// a wrapper ("<answer>") or a preamble ("Here is my thought process:").
func (f *filter) consumePrefix() match {
	for _, prefix := range f.namePrefixes {
		if m := f.lookingAt(prefix); m != no {
			after := f.rest()[min(len(prefix), len(f.rest())):]
			if after == "" && !f.finished {
				return needMore
			}
			if after != "" && strings.IndexByte("0123456789/:", after[0]) >= 0 {
				return no // an address, such as bot:8080
			}
			f.remove(len(prefix))
			return yes
		}
	}
	for _, wrapper := range wrappers {
		if m := f.lookingAt(wrapper[0]); m != no && f.reasoningEnded {
			inside := strings.TrimLeft(f.rest()[min(len(wrapper[0]), len(f.rest())):], " \t\r\n")
			if !f.finished && (inside == "" || inside[0] == '<' && len(inside) < maxTagBytes) {
				return needMore
			}
			if startsXML(inside) {
				return no // the root element of an XML answer, as in <Response><Say>
			}
			f.wrapperEnd = wrapper[1]
			f.remove(len(wrapper[0]))
			return yes
		}
	}
	for _, preamble := range preambles {
		switch rest := f.rest(); {
		case f.reasoningEnded:
		case strings.HasPrefix(rest, preamble.start):
			f.maybeReasoning, f.preambleEnds = true, preamble.ends
		case !f.finished && strings.HasPrefix(preamble.start, rest):
			return needMore
		}
	}
	return no
}

// consumeTerminator consumes the end of the preamble or wrapper that consumePrefix found.
func (f *filter) consumeTerminator() match {
	for _, end := range f.preambleEnds {
		if m := f.lookingAt(end); m != no {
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
	m := f.lookingAt(f.wrapperEnd)
	if m == yes {
		f.remove(len(f.wrapperEnd))
	}
	return m
}

func (f *filter) consumeMarker() match {
	if strings.IndexByte(markerFirstBytes, f.rest()[0]) < 0 {
		return no
	}
	for i := range markers {
		marker := &markers[i]
		switch f.lookingAt(marker.text) {
		case no:
			continue
		case needMore:
			return needMore
		}
		switch f.isMention(marker) {
		case needMore:
			return needMore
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

// apply updates the parser state for a marker that was just removed.
func (f *filter) apply(m *marker) {
	switch {
	case m.role == opensBlock && f.block == nil:
		f.block, f.nestedBlock = m, false
	case m.role == opensBlock:
		f.nestedBlock = true
	case m.role != control && f.block != nil:
		// In "<think>a<think>b</think>" or "<think>a</reasoning>", the block's real end may come later.
		f.endReasoning(f.maybeReasoning, f.nestedBlock || m.family != f.block.family)
	case m.role == closesBlock: // no block is open, so the text before the marker counts as reasoning
		if f.hasAnswer && !f.reasoningEnded {
			f.sawUnopenedBlock = true
		} else if f.hasAnswer && !f.maybeReasoning {
			f.fallback, f.fallbackTaken = f.answer, f.taken
		}
		f.endReasoning(true, f.ambiguousClose)
	}
}

func (f *filter) endReasoning(textWasReasoning, nextMayBeReasoning bool) {
	if textWasReasoning {
		f.discardAnswer()
	}
	f.block, f.preambleEnds, f.reasoningEnded, f.maybeReasoning = nil, nil, true, nextMayBeReasoning
}
