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

// AvoidsCompany reports whether routing keeps the channel's messages out of a
// Shared room. A new mail is a new subject, which those who were copied in on
// an earlier one must not see.
func (c *Channel) AvoidsCompany() bool { return c.Type == typeEmail }

// ResumedBy reports whether a message resumes the room.
func (h *Head) ResumedBy(m *Message) bool {
	return h.Status == api.Paused && m.Inbound && !m.Automated && (h.Timers.ResumeOnMessage || m.Routed)
}
