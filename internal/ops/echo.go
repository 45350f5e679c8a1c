package ops

import (
	"context"
	"strings"
)

// echo is the agent for trying things out: it repeats its trigger, word by word.
type echo struct{}

func (echo) Answer(_ context.Context, prompt Prompt, emit func(string)) (string, error) {
	text := prompt.Messages[len(prompt.Messages)-1].Text
	if prompt.Stream {
		for word := range strings.SplitAfterSeq(text, " ") {
			emit(word)
		}
	}
	return text, nil
}
