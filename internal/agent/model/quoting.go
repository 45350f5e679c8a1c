package model

import (
	"regexp"
	"strings"
)

// These patterns match the text just before or just after a marker. Each example shows a text that matches.
var (
	openingQuote      = regexp.MustCompile("(^|[\\s(])([`\"'“‘«「(]|\\*\\*)$")         // Strip `<think>
	closingQuote      = regexp.MustCompile("^([`\"'”’»」)]|\\*\\*)")                   // <think>` first
	midSentence       = regexp.MustCompile(`[\pL\pN,:] ["'“‘(]?$`)                    // It ends with </think>
	afterBullet       = regexp.MustCompile(`\n *[-*] $`)                              // - <think>
	attributes        = regexp.MustCompile(`^\s*(>|[\w:-]+\s*=)`)                     // <think type="private">
	element           = regexp.MustCompile(`^<\pL[\w:-]*[\s/>]`)                      // <response><Say>
	startsWord        = regexp.MustCompile(`^\pL`)                                    // [Think]No
	sentenceContinues = regexp.MustCompile(`^($|[.,;:!?()…]|</| [\p{Ll}\p{Lo}(.…<])`) // </think> and then
)

const (
	contextBytes      = 6  // how much text on each side of a marker the patterns need
	maxAttributeBytes = 32 // how far to look ahead for the = of a tag's first attribute
	maxTagBytes       = 32 // how far to look ahead for the end of an element's name
	maxExampleBytes   = 24 // the longest text between two markers that counts as an example: <think>...</think>
)

// isMention reports whether the marker at the filter's position is part of the answer and must stay:
// it is in code, in quotes, or a word in a sentence ("Use the <think> tag"). Inside a reasoning block
// the test is stricter, because mistaking the block's end for a mention would lose the answer.
func (f *filter) isMention(m *marker) match {
	before := f.input.String()[max(0, f.pos-contextBytes):f.pos]
	after := f.rest()[len(m.text):]
	quoted := openingQuote.MatchString(before)
	opens := f.block == nil && m.role == opensBlock
	if opens {
		if lookalike := f.isLookalike(m, after); lookalike != no {
			return lookalike
		}
	}
	// A closing marker may also end a block that the chat template opened.
	inBlock := f.block != nil || f.maybeReasoning && m.role == closesBlock
	inAnswer := !inBlock && f.hasAnswer
	if inAnswer {
		inCode, sure := f.code.inCode(after)
		if inCode || opens && (quoted || f.code.inIndentedCode()) || !opens && f.closesExample() {
			return yes
		}
		if !sure && !f.finished {
			return needMore
		}
	}
	afterWord := midSentence.MatchString(before)
	if (quoted || afterWord || opens) && len(after) < contextBytes && !f.finished {
		return needMore
	}
	after = after[:min(len(after), contextBytes)]
	inSentence := afterWord && sentenceContinues.MatchString(after)
	// "Sure, <think> the user" may be a mention or real reasoning. Only a later marker can tell, so stop streaming.
	f.bufferRest = f.bufferRest || inSentence && !quoted && (opens || f.block != nil)
	named := strings.HasPrefix(after, " tag") && (opens || afterWord)
	listed := opens && inAnswer && afterBullet.MatchString(before) && strings.HasPrefix(after, ":")
	if quoted && closingQuote.MatchString(after) || inAnswer && inSentence || named || listed {
		return yes
	}
	f.ambiguousClose = inBlock && (f.code.open() || inSentence)
	return no
}

// isLookalike reports whether an opening marker is ordinary text, such as "<reasoning goes here>", the heading
// "[Think] Pause" or a link. These are markers only if the block closes later, so it needs the whole input.
func (f *filter) isLookalike(m *marker, after string) match {
	written, ahead := f.rest()[:len(m.text)], after[:min(len(after), maxAttributeBytes)]
	tagWithoutAttributes := strings.HasSuffix(m.text, " ") && f.hasAnswer && !attributes.MatchString(ahead)
	mixedCase := written != m.text && written != strings.ToLower(m.text)
	headingOrLink := m.text[0] == '[' && (mixedCase && !startsWord.MatchString(ahead) || strings.HasPrefix(after, "(http"))
	switch {
	case !tagWithoutAttributes && !headingOrLink:
		return no
	case !f.finished:
		return needMore
	case f.lastClose(m.family) > f.pos:
		return no
	}
	return yes
}

// lastClose returns the offset of a family's last closing marker, or 0. The input must be finished.
func (f *filter) lastClose(family string) int {
	if f.lastCloses == nil {
		f.lastCloses = map[string]int{}
		for input, i := f.input.String(), 0; i < len(input); i++ {
			if m := markerAt(input[i:]); m != nil && m.role == closesBlock {
				f.lastCloses[m.family] = i
			}
		}
	}
	return f.lastCloses[family]
}

// startsXML reports whether text begins with an XML element that is not a marker.
func startsXML(text string) bool {
	return element.MatchString(text[:min(len(text), maxTagBytes)]) && markerAt(text) == nil
}

// closesExample reports whether a closing marker pairs with a mention: "It writes <think>...</think>".
func (f *filter) closesExample() bool {
	if f.mentionEnd == 0 {
		return false
	}
	between := f.input.String()[min(f.mentionEnd, f.pos):f.pos]
	return f.code.inIndentedCode() || len(between) <= maxExampleBytes && !strings.ContainsAny(between, "`\n")
}
