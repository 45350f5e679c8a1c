package cli

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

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

// duration is a flag that accepts forms such as 300, 5m, 1h30m, 1.5 hours and 7d.
type duration time.Duration

const day = 24 * time.Hour

var (
	durationPart  = regexp.MustCompile(`^(\d+\.?\d*|\.\d+)\s*([a-z]*)\s*`)
	durationUnits = map[time.Duration][]string{
		time.Millisecond: {"ms"},
		time.Second:      {"s", "sec", "secs", "second", "seconds"},
		time.Minute:      {"m", "min", "mins", "minute", "minutes"},
		time.Hour:        {"h", "hr", "hrs", "hour", "hours"},
		day:              {"d", "day", "days"},
		7 * day:          {"w", "week", "weeks"},
	}
)

// UnmarshalText implements [encoding.TextUnmarshaler].
func (d *duration) UnmarshalText(text []byte) error {
	rest := strings.ToLower(strings.TrimSpace(string(text)))
	if strings.Trim(rest, "0123456789.") == "" {
		rest += "s" // a bare number is seconds; 1h30 stays an error, because the 30 could mean minutes
	}
	var total float64
	for rest != "" {
		part := durationPart.FindStringSubmatch(rest)
		if part == nil || unitOf(part[2]) == 0 {
			return fmt.Errorf("%q is no duration: write seconds, or units, as in 300, 5m, 1h30m or 7d", text)
		}
		number, _ := strconv.ParseFloat(part[1], 64) // infinite if out of range
		total += number * float64(unitOf(part[2]))
		rest = rest[len(part[0]):]
	}
	if total > float64(36500*day) {
		return errors.New("that is over a hundred years")
	}
	*d = duration(time.Duration(total).Round(time.Millisecond))
	return nil
}

func unitOf(name string) time.Duration {
	for unit, names := range durationUnits {
		if slices.Contains(names, name) {
			return unit
		}
	}
	return 0
}

// threshold is a duration of whole seconds.
type threshold api.Whole

// UnmarshalText implements [encoding.TextUnmarshaler].
func (t *threshold) UnmarshalText(text []byte) error {
	var d duration
	if err := d.UnmarshalText(text); err != nil {
		return err
	}
	if time.Duration(d)%time.Second != 0 {
		return fmt.Errorf("%q has a fraction of a second: timers count whole ones", text)
	}
	*t = threshold(time.Duration(d) / time.Second)
	return nil
}

func (t threshold) String() string {
	var text strings.Builder
	for _, unit := range []struct {
		name    string
		seconds threshold
	}{{"d", 86400}, {"h", 3600}, {"m", 60}, {"s", 1}} {
		if t >= unit.seconds {
			fmt.Fprintf(&text, "%d%s", t/unit.seconds, unit.name)
			t %= unit.seconds
		}
	}
	return cmp.Or(text.String(), "0s")
}
