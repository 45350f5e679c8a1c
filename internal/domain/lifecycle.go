package domain

import (
	"cmp"

	"github.com/threadroom/threadroom/api"
)

// Step is one step of a room's lifecycle. Each stores one system event and
// fires one hook.
type Step struct {
	To     api.Status // "" for the warning, which changes no status
	Hook   string
	Reason string
	Code   string
	Text   string
	Data   api.SystemData
}

// The steps that timers take. Their Data is filled in when they fall due.
var (
	pauseByTimer = Step{To: api.Paused, Hook: api.BusRoomPaused, Reason: api.ReasonTimer, Code: api.CodePausedByTimer, Text: "Paused after a time without messages."}
	warnByTimer  = Step{Hook: api.BusRoomClosingSoon, Reason: api.ReasonTimer, Code: api.CodeClosingSoon, Text: "Closing soon, unless someone writes."}
	closeByTimer = Step{To: api.Closed, Hook: api.BusRoomClosed, Reason: api.ReasonTimer, Code: api.CodeClosedByTimer, Text: "Closed after a time without messages."}
)

// Resuming returns the step from paused to active.
func Resuming(reason string) Step {
	return Step{To: api.Active, Hook: api.BusRoomResumed, Reason: reason, Code: api.CodeResumed, Text: "Resumed."}
}

// Closing returns the steps that close the room: none if it is closed already.
func (h *Head) Closing(reason string) []Step {
	if !h.Open() {
		return nil
	}
	return []Step{{To: api.Closed, Hook: api.BusRoomClosed, Reason: reason, Code: api.CodeClosed, Text: "Closed."}}
}

// Archiving returns the steps that archive the room, closing it first if it is open.
func (h *Head) Archiving() []Step {
	if h.Status == api.Archived {
		return nil
	}
	return append(h.Closing(api.ReasonArchived),
		Step{To: api.Archived, Hook: api.BusRoomArchived, Reason: api.ReasonManual, Code: api.CodeArchived, Text: "Archived."})
}

// Take moves the room one step, and returns the system event that it appended.
func (h *Head) Take(step Step, nonce Nonce, now Instant) *Event {
	e := systemEvent(api.SystemEvent, &api.Content{Type: typeSystem, Code: step.Code, Body: &step.Text, Data: &step.Data})
	h.Append(e, EventID{}, false, nonce, now)
	h.Status = cmp.Or(step.To, h.Status)
	h.SpokeInPause = h.SpokeInPause && h.Status == api.Paused
	h.Warned = h.Warned || step.Code == api.CodeClosingSoon
	if step.To == api.Closed {
		h.ClosedAt, h.Holds = e.At, nil
	}
	h.Reschedule(now)
	return e
}

// Detail returns the hook of a step that stored e and left the room as given.
func (s Step) Detail(h *Head, e *Event, room api.Room) api.LifecycleDetail {
	return api.LifecycleDetail{
		Detail:         h.Detail(e.ID.String()),
		Index:          e.ID.Index(),
		Reason:         s.Reason,
		ElapsedSeconds: s.Data.ElapsedSeconds,
		Threshold:      s.Data.Threshold,
		ClosesAt:       s.Data.ClosesAt,
		OccurredAt:     e.At.Time(),
		Room:           room,
	}
}
