package delivery

import (
	"sync"

	"github.com/threadroom/threadroom/internal/domain"
)

// roomOrder makes a room's commits schedule their jobs in the order in which they began, so that
// sockets get its events in order. Commits that share a flush return in any order.
type roomOrder struct {
	mu   sync.Mutex
	last map[domain.Ref]chan struct{} // closed when the room's latest commit has scheduled its jobs
}

// enter takes the next place in a room. Call the result once: it runs schedule after those of all earlier places.
func (o *roomOrder) enter(room domain.Ref) (inTurn func(schedule func())) {
	o.mu.Lock()
	defer o.mu.Unlock()
	previous, own := o.last[room], make(chan struct{})
	o.last[room] = own
	return func(schedule func()) {
		if previous != nil {
			<-previous
		}
		schedule()
		close(own)
		o.mu.Lock()
		defer o.mu.Unlock()
		if o.last[room] == own {
			delete(o.last, room)
		}
	}
}
