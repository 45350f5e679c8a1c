package ops

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/threadroom/threadroom/internal/domain"
	"github.com/threadroom/threadroom/internal/store"
	"github.com/threadroom/threadroom/internal/table"
)

// relayPatience is short because the stream brings a failed change again, and others wait behind it.
const relayPatience = 5 * time.Second

// The rooms that are read at once, and of each the changes that are read at once
// after a failure. Their product stays well within a function's file descriptors.
const (
	relayWorkers = 32
	relaySplit   = 8
)

// StreamFilter lists the sort keys, by prefix, of the changes that [Relayed] accepts.
var StreamFilter = struct{ Inserted, Removed []string }{store.NewsInserted, store.NewsRemoved}

// RoomOf returns the room in which a change was made.
func RoomOf(change table.Change) Scope { return scopeOf(store.NewsOf(change).Ref) }

// Relayed reports whether Relay does anything with a change.
func Relayed(change table.Change) bool { return store.NewsOf(change).Kind != store.NoNews }

// relayed is one change on its way through the relay.
type relayed struct {
	store.News
	entries []func() (BusEntry, error)
	frame   []byte
	err     error
}

// Relay takes committed changes to the bus and to sockets, and returns one result
// for each. A change says only which item to read, so changes can repeat and
// come in any order, and text that has been deleted is never passed on.
func (s *Service) Relay(ctx context.Context, changes []table.Change) []error {
	all := make([]relayed, len(changes))
	var detached, ended []*relayed
	var rooms []domain.Ref
	byRoom := map[domain.Ref][]*relayed{}
	for i, change := range changes {
		r := &all[i]
		r.News = store.NewsOf(change)
		switch r.Kind {
		case store.NoNews:
		case store.MemberDetached:
			detached = append(detached, r)
		case store.ConnectionEnded:
			ended = append(ended, r)
		default:
			if byRoom[r.Ref] == nil {
				rooms = append(rooms, r.Ref)
			}
			byRoom[r.Ref] = append(byRoom[r.Ref], r)
		}
	}
	// Those who have left are unseated before any frame goes out.
	s.endSockets(ctx, detached)
	var sockets sync.WaitGroup
	if len(ended) > 0 && s.cfg.Sockets != nil {
		sockets.Go(func() { s.endSockets(ctx, ended) })
	}
	inParallel(len(rooms), relayWorkers, func(i int) { s.relayRoom(ctx, byRoom[rooms[i]], &sockets) })
	s.publishRelayed(ctx, all)
	sockets.Wait()

	results := make([]error, len(all))
	for i := range all {
		results[i] = all[i].err
	}
	return results
}

// RelayTo publishes changes' events to a bus, and to no socket.
// late marks a retry or a backlog, which gives nothing of a room that has been deleted meanwhile.
// A prompt first try does, so that a goodbye still arrives if its room is deleted at once.
func (s *Service) RelayTo(ctx context.Context, bus Bus, changes []table.Change, late bool) []error {
	cfg := s.cfg
	cfg.Bus, cfg.Sockets = bus, nil
	relay := New(cfg)
	relay.late = late
	return relay.Relay(ctx, changes)
}

func (s *Service) endSockets(ctx context.Context, changes []*relayed) {
	inParallel(len(changes), relayWorkers, func(i int) {
		ctx, cancel := context.WithTimeout(ctx, relayPatience)
		defer cancel()
		if r := changes[i]; r.Kind == store.MemberDetached {
			r.err = s.unseat(ctx, r.Key)
		} else if err := s.cfg.Sockets.Hangup(ctx, r.Connection); err != nil {
			// It hears nothing and its frames are refused, which is not worth holding up the stream.
			s.log.WarnContext(ctx, "an ended connection may still be open", "error", err)
		}
	})
}

// relayRoom reads one room's changes together, and starts their frames on their way.
func (s *Service) relayRoom(ctx context.Context, changes []*relayed, sockets *sync.WaitGroup) {
	const together = 25 // bounds the memory that large messages take
	slices.SortStableFunc(changes, func(a, b *relayed) int { return cmp.Compare(a.Slot, b.Slot) })
	var listeners []string
	var frames [][]byte
	for chunk := range slices.Chunk(changes, together) {
		if ids := s.readChanges(ctx, chunk); ids != nil {
			listeners = ids
		}
		for _, r := range chunk {
			if r.err == nil && r.frame != nil {
				frames = append(frames, r.frame)
			}
		}
	}
	if len(listeners) > 0 && len(frames) > 0 {
		sockets.Go(func() { s.broadcast(ctx, listeners, frames) })
	}
}

// readChanges fills in changes of one room, and returns its listeners.
func (s *Service) readChanges(ctx context.Context, changes []*relayed) []string {
	limited, cancel := context.WithTimeout(ctx, relayPatience)
	defer cancel()
	listeners, err := run(limited, s, func(w *work) ([]string, error) { return w.announce(changes) })
	if err != nil && len(changes) > 1 {
		// One damaged item must not fail the changes beside it.
		each := make([][]string, len(changes))
		inParallel(len(changes), relaySplit, func(i int) { each[i] = s.readChanges(ctx, changes[i:i+1]) })
		return slices.MaxFunc(each, func(a, b []string) int { return cmp.Compare(len(a), len(b)) })
	}
	for _, r := range changes {
		r.err = err
	}
	return listeners
}

// publishRelayed gives the bus the changes' entries, a few megabytes at a time.
func (s *Service) publishRelayed(ctx context.Context, all []relayed) {
	const mostBytes = 8 << 20
	var entries []BusEntry
	var owners []*relayed
	bytes := 0
	flush := func() {
		for i, err := range s.cfg.Bus.Publish(ctx, entries) {
			owners[i].err = cmp.Or(owners[i].err, err)
		}
		entries, owners, bytes = nil, nil, 0
	}
	for i := range all {
		r := &all[i]
		for _, encode := range r.entries {
			entry, err := encode()
			if r.err = cmp.Or(r.err, err); r.err != nil {
				break
			}
			entries, owners, bytes = append(entries, entry), append(owners, r), bytes+len(entry.JSON)
			if bytes >= mostBytes {
				flush()
			}
		}
	}
	if len(entries) > 0 {
		flush()
	}
}
