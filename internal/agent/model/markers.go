package model

import "strings"

// marker is a tag or special token that the filter removes from a model's text, such as <think>.
type marker struct {
	text   string
	role   role
	family string // shared by a block's opening and closing markers
}

type role int

const (
	opensBlock role = iota
	closesBlock
	endsMessage // closes a block if one is open, and is otherwise a control token
	control     // is removed without changing the parser state
)

// markerFirstBytes holds the first byte of every marker. The last is that of ◁.
const markerFirstBytes = "<[\xe2"

// markers are matched in any letter case. None is a prefix of another.
var markers = func() []marker {
	all := []marker{
		// gpt-oss, in its harmony format
		{"<|channel|>analysis", opensBlock, "harmony"},
		{"<|channel|>commentary", opensBlock, "harmony"},
		{"<|channel|>final<|message|>", closesBlock, "harmony"},
		{"<|end|>", endsMessage, "harmony"},
		{"<|call|>", endsMessage, "harmony"},
		{"[BEGIN FINAL RESPONSE]", closesBlock, "apriel"},
	}
	for _, pair := range [][2]string{
		{"[THINK]", "[/THINK]"},                        // Magistral
		{"◁think▷", "◁/think▷"},                        // Kimi
		{"<|channel>thought", "<channel|>"},            // Gemma
		{"<|START_THINKING|>", "<|END_THINKING|>"},     // Cohere
		{"<|begin_of_thought|>", "<|end_of_thought|>"}, // OpenThinker
	} {
		all = append(all, marker{pair[0], opensBlock, pair[0]}, marker{pair[1], closesBlock, pair[0]})
	}
	for _, name := range []string{
		"think", "thinking", "thought", "thoughts", "reasoning", "reflection", "scratchpad",
		"seed:think", "seed:cot_budget_reflect", "mm:think",
	} {
		all = append(all,
			marker{"<" + name + ">", opensBlock, name},
			marker{"<" + name + " ", opensBlock, name}, // the attributes are dropped as part of the block
			marker{"</" + name + ">", closesBlock, name},
			marker{"</" + name + " >", closesBlock, name},
		)
	}
	for _, token := range []string{
		"<|start|>assistant", "<|return|>", "<|START_RESPONSE|>", "<|END_RESPONSE|>",
		"<|begin_of_solution|>", "<|end_of_solution|>", "[END FINAL RESPONSE]",
	} {
		all = append(all, marker{text: token, role: control})
	}
	return all
}()

// markerAt returns the marker that a text begins with, or nil.
func markerAt(text string) *marker {
	if strings.IndexByte(markerFirstBytes, text[0]) >= 0 {
		for i := range markers {
			if hasPrefixFold(text, markers[i].text) {
				return &markers[i]
			}
		}
	}
	return nil
}

// preambles are phrases with which some models begin their reasoning. An ordinary answer may begin the
// same way, so a preamble counts only at the start of the text, in this exact letter case,
// and only if one of its ends, or a closing marker, comes later.
var preambles = []struct {
	start string
	ends  []string
}{
	{"Here is my thought process:", graniteEnds},
	{"Here's my thought process:", graniteEnds},
	{"Here are my reasoning steps:", nil},    // Apriel, which ends with a marker
	{"analysis", []string{"assistantfinal"}}, // gpt-oss, where the server drops special tokens
}

var graniteEnds = []string{"Here is my response:", "Here's my response:"}

// wrappers are the tags that some models put around the answer, after their reasoning.
var wrappers = [][2]string{{"<answer>", "</answer>"}, {"<response>", "</response>"}}

// namePrefixes returns the forms in which a model may put its own name before its answer, such as
// "bot:" or "**@bot**:". Models copy this from the prompt, where other speakers' messages start with a name.
func namePrefixes(agent string) (prefixes []string) {
	if agent == "" {
		return nil
	}
	for _, name := range []string{agent, "@" + agent} {
		for _, colon := range []string{":", " :", "："} {
			prefixes = append(prefixes, name+colon, "["+name+"]"+colon, "<"+name+">"+colon)
			for _, emphasis := range []string{"*", "**", "***", "_", "__"} {
				prefixes = append(prefixes, emphasis+name+colon+emphasis, emphasis+name+emphasis+colon)
			}
		}
	}
	return prefixes
}

func hasPrefixFold(text, prefix string) bool {
	return len(text) >= len(prefix) && strings.EqualFold(text[:len(prefix)], prefix)
}
