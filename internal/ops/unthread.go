package ops

import (
	"github.com/threadroom/threadroom/internal/domain"
	"github.com/threadroom/threadroom/internal/store"
)

// unthread takes a reply out of its thread's chain and summary, so that no page
// ever wades through tombstones.
func (w *work) unthread(ref domain.Ref, reply *domain.Event) error {
	root := w.Event(ref, reply.ID.Parent())
	if root == nil || root.Thread.Last.Slot() < reply.ID.Slot() {
		return store.ErrTorn
	}
	var previous *domain.Event
	if root.Thread.Last != reply.ID {
		after := w.Replies(ref, root.ID, domain.Window{After: reply.ID.Index(), Before: domain.MaxIndex, Limit: 1}).Events
		if len(after) == 0 || after[0].Link.Prev != reply.ID.Slot() {
			return store.ErrTorn
		}
		after[0].Link.Prev = reply.Link.Prev
		w.PutEvent(ref, after[0])
	} else if root.Thread.Count > 1 {
		if previous = w.EventIn(ref, reply.Link.Prev); previous == nil || previous.Deleted() {
			return store.ErrTorn
		}
	}
	if root.Thread.Remove(reply, previous) {
		w.fillVacancy(ref, root, reply)
	}
	w.PutEvent(ref, root)
	return nil
}

// fillVacancy lists the author of the latest reply before a removed one who is not
// listed yet. The room's other writers wait meanwhile, so it reads two pages at most.
func (w *work) fillVacancy(ref domain.Ref, root, removed *domain.Event) {
	before := removed.ID.Index()
	for _, limit := range []int{10, 90} {
		page := w.Replies(ref, root.ID, domain.Latest(before, limit))
		for _, e := range page.Events {
			if !root.Thread.Lists(e.Author()) {
				root.Thread.Admit(e)
				w.Check(store.EventKey(ref, e.ID.Slot())) // its own delete may be only half visible
				return
			}
			before = e.ID.Index()
		}
		if !page.More {
			return
		}
	}
	root.Thread.Partial = true
}
