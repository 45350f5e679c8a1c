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
	afterBullet  = regexp.MustCompile(`\n *[-*] $`)
	attributes   = regexp.MustCompile(`^\s*(>|[\w:-]+\s*=)`)
	element      = regexp.MustCompile(`^<\pL[\w:-]*[\s/>]`)
	startsWord   = regexp.MustCompile(`^\pL`)
	sentenceGoes = regexp.MustCompile(`^($|[.,;:!?()…]|</| [\p{Ll}\p{Lo}(.…<])`)
)

const (
	// contextBytes is enough text on either side of a marker for those patterns.
	contextBytes = 6
	// maxAttributeBytes is how far the = of a tag's first attribute is looked for.
	maxAttributeBytes = 32
	// maxTagBytes is how far the end of an element's name is looked for.
	maxTagBytes = 32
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
	opens := f.block == nil && m.role == opensBlock
	if opens {
		if resembles := f.onlyResembles(m, after); resembles != no {
			return resembles
		}
	}
	// Text that the chat template opened as reasoning is within a block too.
	inBlock := f.block != nil || f.held && m.role == closesBlock
	inAnswer := !inBlock && f.started
	if inAnswer {
		inCode, sure := f.code.inCode(after)
		if inCode || opens && (quoted || f.code.indented()) || !opens && f.closesExample() {
			return yes
		}
		if !sure && !f.finished {
			return wait
		}
	}
	afterWord := midSentence.MatchString(before)
	if (quoted || afterWord || opens) && len(after) < contextBytes && !f.finished {
		return wait
	}
	after = after[:min(len(after), contextBytes)]
	inSentence := afterWord && sentenceGoes.MatchString(after)
	// A marker in the middle of a sentence may be read wrongly, which only a later marker shows.
	f.doubtful = f.doubtful || inSentence && !quoted && (opens || f.block != nil)
	named := strings.HasPrefix(after, " tag") && (opens || afterWord)
	listed := opens && inAnswer && afterBullet.MatchString(before) && strings.HasPrefix(after, ":")
	if quoted && closingQuote.MatchString(after) || inAnswer && inSentence || named || listed {
		return yes
	}
	f.unsureOfEnd = inBlock && (f.code.open() || inSentence)
	return no
}

// onlyResembles says whether ordinary text looks like an opening marker here: <reasoning goes here>,
// a heading such as [Think], or a link. Only the rest of the text can tell, by whether it closes the block.
func (f *filter) onlyResembles(m *marker, after string) match {
	written, ahead := f.rest()[:len(m.text)], after[:min(len(after), maxAttributeBytes)]
	oddTag := strings.HasSuffix(m.text, " ") && f.started && !attributes.MatchString(ahead)
	mixedCase := written != m.text && written != strings.ToLower(m.text)
	oddBrackets := m.text[0] == '[' && (mixedCase && !startsWord.MatchString(ahead) || strings.HasPrefix(after, "(http"))
	switch {
	case !oddTag && !oddBrackets:
		return no
	case !f.finished:
		return wait
	case f.lastClosing(m.family) > f.pos:
		return no
	}
	return yes
}

// lastClosing returns where the finished input last closes a block of a family, or 0.
func (f *filter) lastClosing(family string) int {
	if f.closings == nil {
		f.closings = map[string]int{}
		for input, i := f.input.String(), 0; i < len(input); i++ {
			if m := markerAt(input[i:]); m != nil && m.role == closesBlock {
				f.closings[m.family] = i
			}
		}
	}
	return f.closings[family]
}

// startsXML says whether a text begins with an element that is no marker.
func startsXML(text string) bool {
	return element.MatchString(text[:min(len(text), maxTagBytes)]) && markerAt(text) == nil
}

// closesExample says whether a marker here belongs to an opening marker that the text talked about.
func (f *filter) closesExample() bool {
	if f.mentionEnd == 0 {
		return false
	}
	between := f.input.String()[min(f.mentionEnd, f.pos):f.pos]
	return f.code.indented() || len(between) <= maxExampleBytes && !strings.ContainsAny(between, "`\n")
}
