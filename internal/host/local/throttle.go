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

// throttle returns a logger that limits warnings and errors. In each throttleWindow, it writes a message
// once for each distinct error, up to throttleCauses of them. Background work is retried twice a
// second, so its failures would otherwise flood the log.
func throttle(log *slog.Logger) *slog.Logger {
	return slog.New(throttled{log.Handler(), new(sync.Map)})
}

type throttled struct {
	slog.Handler
	windows *sync.Map // a *logWindow for each message; messages are constants, so it stays small
}

func (t throttled) Handle(ctx context.Context, record slog.Record) error {
	if record.Level >= slog.LevelWarn {
		window, _ := t.windows.LoadOrStore(record.Message, new(logWindow))
		skipped, ok := window.(*logWindow).allow(record)
		if !ok {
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
	return throttled{t.Handler.WithAttrs(attrs), t.windows}
}

func (t throttled) WithGroup(name string) slog.Handler {
	return throttled{t.Handler.WithGroup(name), t.windows}
}

// logWindow is the throttle's state for one message.
type logWindow struct {
	mu      sync.Mutex
	start   time.Time
	causes  []string // the errors that have been logged since start
	skipped int
}

// allow reports whether to log a record and, if so, how many were skipped since the last one.
func (w *logWindow) allow(record slog.Record) (skipped int, ok bool) {
	var cause string
	for attr := range record.Attrs {
		if attr.Key == "error" {
			cause = attr.Value.String()
		}
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if record.Time.Sub(w.start) >= throttleWindow {
		w.start, w.causes = record.Time, nil
	}
	if len(w.causes) == throttleCauses || slices.Contains(w.causes, cause) {
		w.skipped++
		return 0, false
	}
	skipped, w.skipped, w.causes = w.skipped, 0, append(w.causes, cause)
	return skipped, true
}
