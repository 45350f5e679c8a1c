package domain

import (
	"cmp"
	"slices"

	"github.com/threadroom/threadroom/api"
)

// deadline is a step that a timer takes once the time is strictly after at.
type deadline struct {
	at        Instant
	threshold *api.Whole
	step      Step
}

// deadlines returns what the room's timers have yet to do, earliest first, and
// the close first among equals.
func (h *Head) deadlines() (ahead []deadline) {
	t := &h.Timers
	if !h.Open() || t.LastActivity == nil {
		return nil
	}
	if t.CloseAfter != nil {
		closes := t.LastActivity.plusSeconds(*t.CloseAfter)
		ahead = append(ahead, deadline{closes, t.CloseAfter, closeByTimer})
		if t.WarnBefore != nil && !h.Warned {
			warn := warnByTimer
			warn.Data.ClosesAt = new(closes.Time())
			ahead = append(ahead, deadline{closes.plusSeconds(-*t.WarnBefore), t.WarnBefore, warn})
		}
	}
	if t.PauseAfter != nil && h.Status == api.Active {
		ahead = append(ahead, deadline{t.LastActivity.plusSeconds(*t.PauseAfter), t.PauseAfter, pauseByTimer})
	}
	slices.SortStableFunc(ahead, func(a, b deadline) int { return cmp.Compare(a.at, b.at) })
	return ahead
}

// StepsDue is the timer rule: it returns the steps that the room owes now.
// A close that is due supersedes the others, and an agent at work holds them all.
func (h *Head) StepsDue(now Instant) (steps []Step) {
	if now <= h.heldThrough() {
		return nil
	}
	for _, d := range h.deadlines() {
		if now <= d.at {
			break
		}
		d.step.Data.Threshold = d.threshold
		d.step.Data.ElapsedSeconds = new(float64(now-*h.Timers.LastActivity) / 1e6)
		if d.step.To == api.Closed {
			return []Step{d.step}
		}
		steps = append(steps, d.step)
	}
	return steps
}

// NoteMessage refreshes the idle clock for a message, as the timers ask.
func (h *Head) NoteMessage(e *Event, now Instant) {
	if e.Automated {
		return
	}
	h.SpokeInPause = h.SpokeInPause || h.Status == api.Paused && !e.Inbound
	if e.Inbound || !h.Timers.InboundOnly {
		h.Timers.LastActivity = new(e.At)
	}
	h.Warned = h.Warned && !e.Inbound
	// Moving Due later would cost every message an index write. The sweep does it instead, once.
	if wake := h.Wake(now); h.Due == 0 || wake < h.Due {
		h.Due = wake
	}
}

// Reschedule sets Due to the room's next deadline.
func (h *Head) Reschedule(now Instant) { h.Due = h.Wake(now) }

// Wake returns the time after which StepsDue has work, or zero for never. A
// deadline in the past counts from now, so that it is not taken for a late sweep.
func (h *Head) Wake(now Instant) Instant {
	ahead := h.deadlines()
	if len(ahead) == 0 {
		return 0
	}
	return max(ahead[0].at, h.heldThrough(), now-1)
}

func (h *Head) nextTransition() *api.Transition {
	for _, d := range h.deadlines() {
		if d.step.To != "" {
			return &api.Transition{Status: d.step.To, At: d.at.Time()}
		}
	}
	return nil
}
