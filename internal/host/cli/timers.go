package cli

import (
	"cmp"
	"strings"

	"github.com/threadroom/threadroom/api"
)

type timerFlags struct {
	PauseAfter      *threshold `placeholder:"DURATION" help:"Pause after this long idle, such as 300, 5m or 1h."`
	CloseAfter      *threshold `placeholder:"DURATION" help:"Close after this long idle."`
	WarnBefore      *threshold `placeholder:"DURATION" help:"Warn this long before the close."`
	ResumeOnMessage bool       `help:"Let an inbound message resume a paused room."`
	ResetBy         string     `placeholder:"any|inbound" help:"Which messages restart the idle clock."`
}

func (f timerFlags) timers() *api.Timers {
	if f == (timerFlags{}) {
		return nil
	}
	return &api.Timers{
		InactiveAfterSeconds:   (*api.Whole)(f.PauseAfter),
		ClosedAfterSeconds:     (*api.Whole)(f.CloseAfter),
		WarnBeforeCloseSeconds: (*api.Whole)(f.WarnBefore),
		ResumeOnMessage:        f.ResumeOnMessage,
		ResetBy:                f.ResetBy,
	}
}

func describeTimers(t *api.Timers) string {
	if t == nil {
		return "-"
	}
	var parts []string
	add := func(name string, seconds *api.Whole) {
		if seconds != nil {
			parts = append(parts, name+" "+threshold(*seconds).String())
		}
	}
	add("pause after", t.InactiveAfterSeconds)
	add("close after", t.ClosedAfterSeconds)
	add("warn before", t.WarnBeforeCloseSeconds)
	if t.ResumeOnMessage {
		parts = append(parts, "resume on message")
	}
	if t.ResetBy == api.ResetByInbound {
		parts = append(parts, "reset by inbound")
	}
	return cmp.Or(strings.Join(parts, ", "), "-")
}

func describeNext(next *api.Transition) string {
	if next == nil {
		return "-"
	}
	return string(next.Status) + " at " + timestamp(next.At)
}
