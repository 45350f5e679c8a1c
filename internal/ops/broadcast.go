package ops

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/threadroom/threadroom/internal/domain"
)

const (
	// maxPosting is how many connections a process posts to at once, over all rooms.
	// A function has 1,024 file descriptors, and a fraction of a core.
	maxPosting = 64
	// postTime is what each frame may take. A sound post takes a fraction of it.
	postTime = 100 * time.Millisecond
	// slack comes on top, once a broadcast, for a cold connection or a retry. A socket
	// that needs more than shortSlack gets only that for slowTime, or until it keeps
	// up: the stream's next batch waits for this one, whichever rooms it holds.
	slack      = time.Second
	shortSlack = slack / 4
	slowTime   = time.Minute
	// API Gateway also calls a connection gone while it is still opening.
	openingTime = 30 * time.Second
)

// broadcast sends frames to each connection in order, side by side. One that is
// too slow or fails misses the rest, and repairs the gap from the log.
func (s *Service) broadcast(ctx context.Context, connections []string, frames [][]byte) {
	var logged sync.Once
	inParallel(len(connections), maxPosting, func(i int) {
		err := s.post(ctx, connections[i], frames)
		if errors.Is(err, ErrGone) {
			err = s.forget(ctx, connections[i], func(c *domain.Connection) bool { return s.now().Sub(c.OpenedAt) > openingTime })
		}
		if err != nil {
			level := slog.LevelError
			if tooSlow(err) && ctx.Err() == nil {
				level = slog.LevelWarn // one client's trouble is no reason for an alarm
			}
			logged.Do(func() { s.log.Log(ctx, level, "a socket missed frames", "error", err) })
		}
	})
}

func (s *Service) post(ctx context.Context, connection string, frames [][]byte) (err error) {
	// The wait for a slot is not the connection's fault, so its clock starts afterwards.
	select {
	case s.posting <- struct{}{}:
		defer func() { <-s.posting }()
	case <-ctx.Done():
		return ctx.Err()
	}
	spare := slack
	_, wasSlow := s.slow.Load(connection)
	if wasSlow {
		spare = shortSlack
	}
	due := time.Now()
	for f := 0; f < len(frames) && err == nil; f++ {
		due = due.Add(postTime)
		limited, cancel := context.WithDeadline(ctx, due.Add(spare))
		err = s.cfg.Sockets.Post(limited, connection, frames[f])
		cancel()
	}
	switch slow := time.Since(due) > shortSlack || tooSlow(err); {
	case slow && !wasSlow:
		s.slow.Store(connection, struct{}{})
		time.AfterFunc(slowTime, func() { s.slow.Delete(connection) })
	case wasSlow && !slow:
		s.slow.Delete(connection)
	}
	return err
}

func tooSlow(err error) bool {
	return errors.Is(err, context.DeadlineExceeded) || errors.Is(err, ErrBackedUp)
}
