package model

import (
	"slices"
	"strings"

	"github.com/threadroom/threadroom/internal/agent"
	"github.com/threadroom/threadroom/internal/domain"
)

// minRootBytes is the size at which shorten drops a thread's root instead of halving it again.
const minRootBytes = 512

// history holds the messages that the next attempt sends. The last is the trigger: the message to answer.
type history struct {
	messages         []agent.Message
	hasRoot          bool
	sawUnopenedBlock bool // one of the agent's messages had reasoning with no opening marker
}

// newHistory runs the agent's own messages through the filter, because stored answers may contain reasoning.
func newHistory(prompt agent.Prompt) *history {
	h := &history{messages: slices.Clone(prompt.Messages), hasRoot: prompt.HasRoot}
	for i, message := range h.messages {
		if message.Own {
			f := newFilter(prompt.Agent, false)
			f.write(message.Text)
			f.finish(false)
			h.messages[i].Text = string(f.answer)
			h.sawUnopenedBlock = h.sawUnopenedBlock || f.sawUnopenedBlock
		}
	}
	return h
}

// shorten drops the older half of the history, by size. It truncates a thread's root only after
// the messages between root and trigger are gone. It returns false if only the trigger remains.
func (h *history) shorten() bool {
	first, trigger := 0, len(h.messages)-1
	if h.hasRoot {
		first = 1
	}
	switch {
	case first < trigger:
		total := 0
		for _, message := range h.messages[first:trigger] {
			total += len(message.Line())
		}
		end := first
		for dropped := 0; end < trigger && 2*dropped <= total; end++ {
			dropped += len(h.messages[end].Line())
		}
		h.messages = slices.Delete(h.messages, first, end)
	case trigger <= 0:
		return false
	case len(h.messages[0].Text) > minRootBytes:
		h.messages[0].Text = domain.Cut(h.messages[0].Text, len(h.messages[0].Text)/2)
	default:
		h.messages, h.hasRoot = h.messages[1:], false
	}
	return true
}

// Message is what a provider sends: one or more consecutive messages of the same role, joined.
type Message struct {
	Own  bool // the role is assistant, not user
	Text string
}

// conversation returns the history in the form that Bedrock and many chat templates require:
// roles alternate, the first and last messages are the user's, and no text is blank.
func (h *history) conversation() []Message {
	var joined []Message
	for _, message := range h.messages {
		line := message.Line()
		switch last := len(joined) - 1; {
		case strings.TrimSpace(line) == "":
		case last >= 0 && joined[last].Own == message.Own:
			joined[last].Text += "\n\n" + line
		case last < 0 && message.Own: // keep it, because it may be the thread's root
			joined = append(joined, Message{Text: "(The conversation so far follows.)"}, Message{Own: true, Text: line})
		default:
			joined = append(joined, Message{Own: message.Own, Text: line})
		}
	}
	if len(joined) == 0 || joined[len(joined)-1].Own {
		joined = append(joined, Message{Text: "(Please go on.)"})
	}
	return joined
}
