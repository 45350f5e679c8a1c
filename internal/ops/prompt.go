package ops

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/threadroom/threadroom/api"
	"github.com/threadroom/threadroom/internal/domain"
	"github.com/threadroom/threadroom/internal/store"
)

// The bounds on what a model is given besides the trigger itself.
const (
	historyMessages = 50
	historyBytes    = 48 << 10
	turnBytes       = 12 << 10
)

// prompt returns what an agent should know to answer a trigger: its thread from
// the root on, or the latest of the main timeline.
func (w *work) prompt(ref domain.Ref, channel *domain.Channel, trigger *domain.Event) Prompt {
	window := domain.Latest(trigger.ID.Index(), historyMessages)
	var page store.Page
	var opening []*domain.Event
	if root := w.Event(ref, trigger.ID.Parent()); root != nil {
		page, opening = w.Replies(ref, root.ID, window), []*domain.Event{root}
	} else {
		page = w.Timeline(ref, window)
	}
	w.ReadBodies(ref, slices.Concat(opening, page.Events, []*domain.Event{trigger})...)

	latest := turnsOf(page.Events, channel.ID)
	slices.Reverse(latest)
	agent := channel.Agent
	rootTurn := turnsOf(opening, channel.ID)
	prompt := Prompt{
		Agent:    channel.ID,
		Model:    agent.Model,
		System:   strings.TrimSpace(agent.SystemPrompt + "\n\n" + setting(channel.ID, trigger)),
		Messages: slices.Concat(rootTurn, latest, []Turn{turnOf(trigger, channel.ID)}),
		HasRoot:  len(rootTurn) > 0,
		Stream:   agent.Stream,
	}
	if agent.MaxTokens != nil {
		prompt.MaxTokens = int(*agent.MaxTokens)
	}
	return prompt
}

func setting(agent string, trigger *domain.Event) string {
	place, threading := "in the main conversation", "does not support threading"
	if trigger.ID.IsReply() {
		place = "in a thread"
	}
	if domain.SupportsThreading(trigger.ChannelType) {
		threading = "supports threading"
	}
	return fmt.Sprintf("You are @%s. Other people's messages start with their name; write yours without one. "+
		"Answer the last message, which was sent %s, on a %s channel that %s.", agent, place, trigger.ChannelType, threading)
}

// turnsOf returns the first of the events' messages, as many as fit the history.
func turnsOf(events []*domain.Event, agent string) (turns []Turn) {
	bytes := 0
	for _, e := range events {
		if e.Type != api.MessageEvent || e.Deleted() {
			continue
		}
		turn := turnOf(e, agent)
		turn.Text = domain.Cut(turn.Text, turnBytes)
		if bytes += len(turn.Text); bytes > historyBytes {
			break
		}
		turns = append(turns, turn)
	}
	return turns
}

func turnOf(e *domain.Event, agent string) Turn {
	content := cmp.Or(e.Content(), &api.Content{})
	text := content.Text()
	if strings.TrimSpace(text) == "" {
		text = "[" + content.Type + "]"
	}
	oneLine := func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }
	return Turn{Own: e.Channel == agent, Speaker: strings.Join(strings.FieldsFunc(e.Author(), oneLine), " "), Text: text}
}
