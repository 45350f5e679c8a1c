package domain

import "github.com/threadroom/threadroom/api"

// Company says whether a second mailbox or phone has joined a room by writing in it.
// It is zero in a room that is older than this field, whose bindings then say.
type Company int

// The known values of Company.
const (
	Private Company = iota + 1
	Shared
)

// Routable reports whether the room's status lets routing put a message here.
func (h *Head) Routable() bool {
	return h.Status == api.Active || h.Status == api.Paused && (h.Timers.ResumeOnMessage || h.SpokeInPause)
}

// Takes reports whether routing may put a channel's message here. A new mail is
// a new subject, which those who were copied in on an earlier one must not see.
func (h *Head) Takes(c *Channel) bool {
	return h.Routable() && (c.Type != typeEmail || h.Company != Shared)
}

// ResumedBy reports whether a message resumes the room.
func (h *Head) ResumedBy(m *Message) bool {
	return h.Status == api.Paused && m.Inbound && !m.Automated && (h.Timers.ResumeOnMessage || m.Routed)
}
