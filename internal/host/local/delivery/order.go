package delivery

import (
	"context"
	"sync"

	"github.com/threadroom/threadroom/internal/domain"
	"github.com/threadroom/threadroom/internal/table"
)

// roomOrder makes a room's commits schedule their jobs in order, so that sockets get its events in order.
// The room's lock does that for most. But a [table.Pipeline] gives the lock up early, and commits that share a flush return in any order.
type roomOrder struct {
	mu   sync.Mutex
	last map[domain.Ref]chan struct{} // closed when the room's latest commit has scheduled its jobs
}

// commit calls commit, and then schedule with its result, after the room's earlier commits have done so.
func (o *roomOrder) commit(ctx context.Context, room domain.Ref, commit func() error, schedule func(error)) error {
	var previous, own chan struct{}
	if p := table.PipelineOf(ctx); p != nil {
		unlock := p.Accepted
		defer func() { p.Accepted = unlock }()
		p.Accepted = func() {
			own = make(chan struct{})
			o.mu.Lock()
			previous, o.last[room] = o.last[room], own
			o.mu.Unlock()
			unlock()
		}
	}
	defer func() {
		if own != nil {
			o.leave(room, own)
		}
	}()
	err := commit()
	if previous != nil {
		<-previous
	}
	schedule(err)
	return err
}

func (o *roomOrder) leave(room domain.Ref, own chan struct{}) {
	close(own)
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.last[room] == own {
		delete(o.last, room)
	}
}
