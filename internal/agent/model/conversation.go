package model

import (
	"strings"

	"github.com/threadroom/threadroom/internal/agent"
)

// Message is one or more consecutive turns of the same side.
type Message struct {
	Own  bool // the assistant's
	Text string
}

// Conversation shapes turns as Bedrock demands, and as the chat templates of
// many open models do: sides alternate, the user's comes first and last, and no
// text is blank. A room keeps none of these rules by itself.
func Conversation(turns []agent.Message) []Message {
	var messages []Message
	for _, turn := range turns {
		line := turn.Line()
		switch last := len(messages) - 1; {
		case strings.TrimSpace(line) == "":
		case last >= 0 && messages[last].Own == turn.Own:
			messages[last].Text += "\n\n" + line
		case last < 0 && turn.Own: // kept, since it may be the thread's root
			messages = append(messages, Message{Text: "(The conversation so far follows.)"}, Message{Own: true, Text: line})
		default:
			messages = append(messages, Message{Own: turn.Own, Text: line})
		}
	}
	if len(messages) == 0 || messages[len(messages)-1].Own {
		messages = append(messages, Message{Text: "(Please go on.)"})
	}
	return messages
}
