package domain

import (
	"slices"
	"time"

	"github.com/threadroom/threadroom/api"
)

// AnswerDeadline is how long a solicitation can wait for its outcome. After that an
// external agent has timed out, and a built-in one is asked again.
const AnswerDeadline = 5 * time.Minute

// Assignment is how far one agent has got with one trigger.
type Assignment struct {
	LeasedUntil Instant `json:"lease,omitzero"`  // a responder is calling the model
	Leases      int     `json:"leases,omitzero"` // how many responders have begun
	Answer      EventID `json:"answer,omitzero"`
	Reason      string  `json:"failed,omitempty"` // why it failed or was skipped
}

// Settled reports whether the solicitation has its outcome.
func (a Assignment) Settled() bool { return !a.Answer.IsZero() || a.Reason != "" }

// OutcomeType returns the bus event that gives a reason for not answering.
func OutcomeType(reason string) string {
	if reason == api.SkippedSuperseded || reason == api.SkippedLoop {
		return api.BusAgentSkipped
	}
	return api.BusAgentFailed
}

// Requests reports whether the message asks an agent for an answer.
func (e *Event) Requests(agent string) bool { return !e.Loop && slices.Contains(e.AddressedTo, agent) }

// IsExternal reports whether the user's own code answers for the channel, which may be nil.
func (c *Channel) IsExternal() bool {
	return c != nil && c.Agent != nil && c.Agent.Provider == api.ProviderExternal
}

// Obstacle returns why an agent cannot answer trigger now, or "". channel and
// binding are the agent's, and nil if they are gone.
func (h *Head) Obstacle(trigger *Event, channel *Channel, binding *Binding) string {
	switch {
	case !h.Open():
		return api.FailedRoomClosed
	case channel == nil || channel.Agent == nil || binding == nil || binding.Since > trigger.ID.Index():
		return api.FailedDetached
	case trigger.Deleted():
		return api.FailedTriggerDeleted
	}
	return ""
}

// SpendAnswer counts against the agent's hour in this room, or returns false if that is used up.
func (b *Binding) SpendAnswer(agent *Agent, now Instant) bool {
	return b.Answers.spend(perHour, int(agent.AnswersPerHour), now)
}
