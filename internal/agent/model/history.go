package model

import (
	"slices"

	"github.com/threadroom/threadroom/internal/agent"
	"github.com/threadroom/threadroom/internal/domain"
)

// minRootBytes is the size below which a thread's root is dropped rather than cut again.
const minRootBytes = 512

// history is the turns that the next attempt sends.
type history struct {
	turns            []agent.Message
	hasRoot          bool
	sawUnopenedBlock bool // an own turn had reasoning with only a closing tag
}

// newHistory filters the agent's own turns as it would a new answer, since
// stored answers may hold reasoning.
func newHistory(prompt agent.Prompt) *history {
	h := &history{turns: slices.Clone(prompt.Messages), hasRoot: prompt.HasRoot}
	for i, turn := range h.turns {
		if turn.Own {
			f := newFilter(prompt.Agent, false)
			f.write(turn.Text)
			f.finish(false)
			h.turns[i].Text = string(f.answer)
			h.sawUnopenedBlock = h.sawUnopenedBlock || f.sawUnopenedBlock
		}
	}
	return h
}

// shorten drops the older half of the history, by size. A thread's root is cut
// only when nothing else is left. It returns false if only the trigger remains.
func (h *history) shorten() bool {
	first, trigger := 0, len(h.turns)-1
	if h.hasRoot {
		first = 1
	}
	switch {
	case first < trigger:
		total := 0
		for _, turn := range h.turns[first:trigger] {
			total += len(turn.Line())
		}
		end := first
		for dropped := 0; end < trigger && 2*dropped <= total; end++ {
			dropped += len(h.turns[end].Line())
		}
		h.turns = slices.Delete(h.turns, first, end)
	case trigger <= 0:
		return false
	case len(h.turns[0].Text) > minRootBytes:
		h.turns[0].Text = domain.Cut(h.turns[0].Text, len(h.turns[0].Text)/2)
	default:
		h.turns, h.hasRoot = h.turns[1:], false
	}
	return true
}
