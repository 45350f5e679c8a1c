package store

import (
	"context"
	"sync"
	"time"

	"github.com/threadroom/threadroom/internal/domain"
)

// Lock waits until no other attempt in this process is writing to a room, and then
// updates tx.Now. Call it before reading the head. The lock lasts until the attempt
// ends or locks another room.
//
// The lock only avoids conflicts and their retries. What makes a write safe is the condition on the head.
func (tx *Tx) Lock(ref domain.Ref) {
	// Give up a little early. A commit that starts just before the deadline would end with an unknown outcome.
	deadline, _ := tx.ctx.Deadline()
	ctx, cancel := context.WithDeadline(tx.ctx, deadline.Add(-time.Until(deadline)/10))
	defer cancel()

	tx.unlock()
	lock := tx.store.locks.join(ref)
	select {
	case lock.held <- struct{}{}:
		tx.release = func() {
			<-lock.held
			tx.store.locks.leave(ref)
		}
		tx.Now = tx.store.Now()
	case <-ctx.Done():
		tx.store.locks.leave(ref)
		tx.Abort(errBusy)
	}
}

// unlock releases the room's lock, if the attempt holds one.
func (tx *Tx) unlock() {
	if tx.release != nil {
		tx.release()
		tx.release = nil
	}
}

// roomLocks has a lock for each room that an attempt holds or waits for.
type roomLocks struct {
	mu    sync.Mutex
	rooms map[domain.Ref]*roomLock
}

type roomLock struct {
	held  chan struct{}
	users int // the holder and those who wait
}

func (l *roomLocks) join(ref domain.Ref) *roomLock {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.rooms[ref] == nil {
		l.rooms[ref] = &roomLock{held: make(chan struct{}, 1)}
	}
	l.rooms[ref].users++
	return l.rooms[ref]
}

func (l *roomLocks) leave(ref domain.Ref) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.rooms[ref].users--; l.rooms[ref].users == 0 {
		delete(l.rooms, ref)
	}
}
