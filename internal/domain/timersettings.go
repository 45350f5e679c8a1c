package domain

import (
	"time"

	"github.com/threadroom/threadroom/api"
)

const (
	maxThreshold = 3653 * 24 * 60 * 60 // ten years, with their leap days
	maxClockLead = 5 * time.Minute
)

// Timers are a room's settings, and its idle clock.
type Timers struct {
	PauseAfter      *int64   `json:"pause,omitzero"`
	CloseAfter      *int64   `json:"close,omitzero"`
	WarnBefore      *int64   `json:"warn,omitzero"`
	ResumeOnMessage bool     `json:"resume,omitzero"`
	InboundOnly     bool     `json:"inbound,omitzero"`
	LastActivity    *Instant `json:"last,omitzero"`
	Unknown         Unknown  `json:",embed"`
}

// ResetBy returns the API's word for the messages that restart the idle clock.
func (t *Timers) ResetBy() string {
	if t.InboundOnly {
		return api.ResetByInbound
	}
	return api.ResetByAny
}

// newTimers checks the settings in a request. path is the prefix of their names in an error.
func newTimers(path string, in api.Timers) (Timers, error) {
	for _, threshold := range []struct {
		name    string
		seconds *api.Whole
	}{
		{"inactive_after_seconds", in.InactiveAfterSeconds},
		{"closed_after_seconds", in.ClosedAfterSeconds},
		{"warn_before_close_seconds", in.WarnBeforeCloseSeconds},
	} {
		if s := threshold.seconds; s != nil && (*s < 0 || *s > maxThreshold) {
			return Timers{}, invalid("%s%s is %d: use 0 to %d (ten years), or null for off", path, threshold.name, *s, maxThreshold)
		}
	}
	resetBy, err := OneOf(path+"reset_by", in.ResetBy, api.ResetByAny, api.ResetByInbound)
	return Timers{
		PauseAfter:      (*int64)(in.InactiveAfterSeconds),
		CloseAfter:      (*int64)(in.ClosedAfterSeconds),
		WarnBefore:      (*int64)(in.WarnBeforeCloseSeconds),
		ResumeOnMessage: in.ResumeOnMessage,
		InboundOnly:     resetBy == api.ResetByInbound,
	}, err
}

// SetTimers replaces the room's settings. Without in.LastActivityAt, the idle clock
// keeps running, or starts now if the room had no timers.
func (h *Head) SetTimers(path string, in api.Timers, now Instant) error {
	timers, err := newTimers(path, in)
	if err != nil {
		return err
	}
	timers.LastActivity, timers.Unknown = h.Timers.LastActivity, h.Timers.Unknown
	if in.LastActivityAt != nil {
		at := At(in.LastActivityAt.Time)
		if at > now.Add(maxClockLead) {
			return invalid("%slast_activity_at is more than five minutes in the future: check its offset, or leave it out", path)
		}
		if in.LastActivityAt.UTC().Year() < 1 {
			return invalid("%slast_activity_at is before the year 1: leave it out to keep the room's clock", path)
		}
		timers.LastActivity = &at
	}
	h.UseTimers(timers, now)
	return nil
}

// UseTimers gives the room settings that have been checked.
func (h *Head) UseTimers(timers Timers, now Instant) {
	h.Timers = timers
	if at := h.Touch(now); timers.LastActivity == nil {
		h.Timers.LastActivity = &at
	}
	h.Reschedule(now)
}

// PatchTimers changes only the settings that are named.
func (h *Head) PatchTimers(p api.TimersPatch, now Instant) error {
	old, resetBy := h.Timers, h.Timers.ResetBy()
	t := api.Timers{
		InactiveAfterSeconds:   patched((*api.Whole)(old.PauseAfter), p.InactiveAfterSeconds),
		ClosedAfterSeconds:     patched((*api.Whole)(old.CloseAfter), p.ClosedAfterSeconds),
		WarnBeforeCloseSeconds: patched((*api.Whole)(old.WarnBefore), p.WarnBeforeCloseSeconds),
		ResumeOnMessage:        valueOf(patched(&old.ResumeOnMessage, p.ResumeOnMessage)),
		ResetBy:                valueOf(patched(&resetBy, p.ResetBy)),
		LastActivityAt:         p.LastActivityAt.Value,
	}
	if p.LastActivityAt.Named {
		h.Timers.LastActivity = nil
	}
	return h.SetTimers("", t, now)
}

// RestartClock restarts the idle clock from now.
func (h *Head) RestartClock(now Instant) { h.Timers.LastActivity = new(h.Touch(now)) }

func patched[T any](old *T, patch api.Patch[T]) *T {
	if patch.Named {
		return patch.Value
	}
	return old
}

func valueOf[T any](pointer *T) (value T) {
	if pointer != nil {
		value = *pointer
	}
	return value
}
