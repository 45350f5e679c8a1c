package local

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"time"
)

const (
	throttleWindow = 30 * time.Second
	throttleCauses = 5
)

// throttle returns a logger that, within a window, writes a warning or an error
// once for each of its first few causes. Background work tries again twice a
// second, and would bury everything else.
func throttle(log *slog.Logger) *slog.Logger {
	return slog.New(throttled{log.Handler(), &repeats{seen: map[string]*repeat{}}})
}

type throttled struct {
	slog.Handler
	repeats *repeats
}

func (t throttled) Handle(ctx context.Context, record slog.Record) error {
	if record.Level >= slog.LevelWarn {
		skipped, due := t.repeats.note(record)
		if !due {
			return nil
		}
		if skipped > 0 {
			record = record.Clone()
			record.AddAttrs(slog.Int("like_it_not_logged", skipped))
		}
	}
	return t.Handler.Handle(ctx, record)
}

func (t throttled) WithAttrs(attrs []slog.Attr) slog.Handler {
	return throttled{t.Handler.WithAttrs(attrs), t.repeats}
}

func (t throttled) WithGroup(name string) slog.Handler {
	return throttled{t.Handler.WithGroup(name), t.repeats}
}

type repeats struct {
	mu   sync.Mutex
	seen map[string]*repeat // by message, of which the code has a fixed few
}

type repeat struct {
	since   time.Time
	causes  []string
	skipped int
}

func (r *repeats) note(record slog.Record) (skipped int, due bool) {
	var cause string
	for attr := range record.Attrs {
		if attr.Key == "error" {
			cause = attr.Value.String()
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	seen := r.seen[record.Message]
	if seen == nil {
		seen = new(repeat)
		r.seen[record.Message] = seen
	}
	if record.Time.Sub(seen.since) >= throttleWindow {
		seen.since, seen.causes = record.Time, nil
	}
	if len(seen.causes) == throttleCauses || slices.Contains(seen.causes, cause) {
		seen.skipped++
		return 0, false
	}
	skipped, seen.skipped, seen.causes = seen.skipped, 0, append(seen.causes, cause)
	return skipped, true
}
