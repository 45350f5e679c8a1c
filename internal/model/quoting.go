package model

import (
	"regexp"
	"strings"
)

// These tell a marker that an answer talks about from one that the model means.
var (
	openingQuote = regexp.MustCompile("(^|[\\s(])([`\"'“‘«「(]|\\*\\*)$")
	closingQuote = regexp.MustCompile("^([`\"'”’»」)]|\\*\\*)")
	midSentence  = regexp.MustCompile(`[\pL\pN,:] ["'“‘(]?$`)
	sentenceGoes = regexp.MustCompile(`^($|[.,;:!?()…]|</| [\p{Ll}\p{Lo}(.…<])`)
)

const (
	// contextBytes is enough text on either side of a marker for those patterns.
	contextBytes = 6
	// maxExampleBytes is the longest text within a pair of markers that still reads as an example.
	maxExampleBytes = 24
)

// talksAbout says whether the marker at the filter's position is the text's
// subject: it is in code, in quotes, or a word in a sentence. Within a block
// only quotes count, since missing the block's end would lose the answer.
func (f *filter) talksAbout(m *marker) match {
	before := f.input.String()[max(0, f.pos-contextBytes):f.pos]
	after := f.rest()[len(m.text):]
	quoted := openingQuote.MatchString(before)
	inAnswer := f.block == nil && f.started
	opens := f.block == nil && m.role == opensBlock
	if inAnswer {
		inCode, sure := f.code.inCode(after)
		if inCode || opens && (quoted || f.code.indented()) || !opens && f.closesExample() {
			return yes
		}
		if !sure && !f.finished {
			return wait
		}
	}
	inSentence := inAnswer && midSentence.MatchString(before)
	if (quoted || inSentence || opens) && len(after) < contextBytes && !f.finished {
		return wait
	}
	after = after[:min(len(after), contextBytes)]
	if quoted && closingQuote.MatchString(after) || inSentence && sentenceGoes.MatchString(after) || opens && strings.HasPrefix(after, " tag") {
		return yes
	}
	return no
}

// closesExample says whether a marker here belongs to an opening marker that the text talked about.
func (f *filter) closesExample() bool {
	if f.mentionEnd == 0 {
		return false
	}
	between := f.input.String()[min(f.mentionEnd, f.pos):f.pos]
	return f.code.indented() || len(between) <= maxExampleBytes && !strings.ContainsAny(between, "`\n")
}
