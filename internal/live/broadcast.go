package live

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"github.com/threadroom/threadroom/internal/store"
)

const (
	// maxPosts is how many connections a process posts to at once, over all rooms.
	// A Lambda function has 1,024 file descriptors, and a fraction of a core.
	maxPosts = 64
	// frameTimeout is the time allowed for each frame. A healthy post takes far less.
	frameTimeout = 100 * time.Millisecond
	// extraTime is allowed once in each broadcast, for a cold connection or a retry.
	extraTime = time.Second
	// A connection that needs more than slowExtraTime is marked as slow, and gets only that much
	// for slowMarkLifetime or until it keeps up. Otherwise it would delay every batch of the relay.
	slowExtraTime    = extraTime / 4
	slowMarkLifetime = time.Minute
	// openingTime is how long after a connect we ignore ErrGone. API Gateway also reports it during the handshake.
	openingTime = 30 * time.Second
)

// Sockets reaches open connections: through API Gateway, or in the local server.
type Sockets interface {
	// Post sends one text message. It can return [ErrGone] or [ErrBackedUp].
	Post(ctx context.Context, connectionID string, frame []byte) error
	// Hangup closes a connection. It succeeds if the connection is already closed.
	Hangup(ctx context.Context, connectionID string) error
}

// BufferedSockets are Sockets that never wait for a client, and so need no workers and no timeouts.
type BufferedSockets interface {
	Sockets
	// Buffer takes text messages to send in order. It can return [ErrGone].
	Buffer(connectionID string, frames [][]byte) error
}

var (
	// ErrGone means that a connection has closed, or has not finished opening.
	ErrGone = errors.New("the connection is gone")
	// ErrBackedUp means that a connection accepts no more frames for now.
	ErrBackedUp = errors.New("the connection is backed up")
)

// Broadcaster sends frames to many sockets. A process needs only one.
type Broadcaster struct {
	connections Connections
	sockets     Sockets
	log         *slog.Logger
	posts       *semaphore.Weighted
	slow        sync.Map // the ids of the connections that are marked as slow
}

// NewBroadcaster returns a Broadcaster.
func NewBroadcaster(s *store.Store, sockets Sockets, log *slog.Logger) *Broadcaster {
	return &Broadcaster{connections: Connections{s}, sockets: sockets, log: log, posts: semaphore.NewWeighted(maxPosts)}
}

// Broadcast sends the frames, in order, to each connection. If a connection fails or is
// too slow, it misses the remaining frames, and its client repairs the gap from the log.
func (b *Broadcaster) Broadcast(ctx context.Context, connectionIDs []string, frames [][]byte) {
	var workers errgroup.Group
	workers.SetLimit(maxPosts)
	buffered, _ := b.sockets.(BufferedSockets)
	for _, id := range connectionIDs {
		if buffered != nil && buffered.Buffer(id, frames) == nil {
			continue
		}
		workers.Go(func() error {
			err := b.post(ctx, id, frames)
			if errors.Is(err, ErrGone) {
				return b.connections.removeIfOpenedBefore(ctx, id, b.connections.Store.Now().Add(-openingTime))
			}
			return err
		})
	}
	if err := workers.Wait(); err != nil {
		level := slog.LevelError
		if tooSlow(err) && ctx.Err() == nil {
			level = slog.LevelWarn // one slow client should not raise an alarm
		}
		b.log.Log(ctx, level, "a socket missed frames", "error", err)
	}
}

func (b *Broadcaster) post(ctx context.Context, connectionID string, frames [][]byte) (err error) {
	// Wait for a slot first, so that the wait does not count against the connection's time.
	if err := b.posts.Acquire(ctx, 1); err != nil {
		return err
	}
	defer b.posts.Release(1)
	extra := extraTime
	_, wasSlow := b.slow.Load(connectionID)
	if wasSlow {
		extra = slowExtraTime
	}
	due := time.Now()
	for i := 0; i < len(frames) && err == nil; i++ {
		due = due.Add(frameTimeout)
		limited, cancel := context.WithDeadline(ctx, due.Add(extra))
		err = b.sockets.Post(limited, connectionID, frames[i])
		cancel()
	}
	switch slow := time.Since(due) > slowExtraTime || tooSlow(err); {
	case slow && !wasSlow:
		b.slow.Store(connectionID, struct{}{})
		time.AfterFunc(slowMarkLifetime, func() { b.slow.Delete(connectionID) })
	case wasSlow && !slow:
		b.slow.Delete(connectionID)
	}
	return err
}

// Hangup closes the socket of a connection that has been removed. A failure is only
// logged: the socket gets no more frames, and those that it sends are refused.
func (b *Broadcaster) Hangup(ctx context.Context, connectionID string) {
	if err := b.sockets.Hangup(ctx, connectionID); err != nil {
		b.log.WarnContext(ctx, "an ended connection may still be open", "error", err)
	}
}

func tooSlow(err error) bool {
	return errors.Is(err, context.DeadlineExceeded) || errors.Is(err, ErrBackedUp)
}
