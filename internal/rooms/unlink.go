package rooms

import (
	"github.com/threadroom/threadroom/internal/domain"
	"github.com/threadroom/threadroom/internal/store"
)

// skipOwnTombstones moves a reply's pointer to its author's previous reply past those that have been deleted.
// Each delete does so, so that few tombstones are ever in the way.
func skipOwnTombstones(tx *store.Tx, ref domain.Ref, reply *domain.Event) {
	const most = 3
	for i := 0; i < most && reply.Link.LastByAuthor() != 0; i++ {
		e := tx.EventIn(ref, reply.Link.LastByAuthor())
		if e == nil || !e.Deleted() || e.Author() != reply.Author() {
			return
		}
		reply.Link.SetLastByAuthor(e.Link.LastByAuthor())
	}
}

// unlinkReply takes a reply out of its thread's linked list and summary, so that reading a page never has to skip it.
// The reply's tombstone must be staged already.
func unlinkReply(tx *store.Tx, head *domain.Head, reply *domain.Event) {
	ref := head.Ref
	root := tx.Event(ref, reply.ID.Parent())
	tx.AbortAndRetryUnless(root != nil && root.Thread.Last.Slot() >= reply.ID.Slot())
	var previous *domain.Event
	if root.Thread.Last != reply.ID {
		next := tx.Replies(ref, root.ID, domain.Window{After: reply.ID.Index(), Before: domain.MaxIndex, Limit: 1}).Events
		tx.AbortAndRetryUnless(len(next) > 0 && next[0].Link.Prev == reply.ID.Slot())
		next[0].Link.Prev = reply.Link.Prev
		tx.PutEvent(head, next[0])
	} else if root.Thread.Count > 1 {
		previous = tx.EventIn(ref, reply.Link.Prev)
		tx.AbortAndRetryUnless(previous != nil && !previous.Deleted())
	}
	if from := root.Thread.Remove(reply, previous); from != 0 {
		refillRecent(tx, ref, root, reply, from)
	}
	tx.PutEvent(head, root)
}

// refillRecent searches a thread backwards from a slot, for an author who is not among the recent ones. As a rule that
// slot holds the reply. The room's other writers wait meanwhile, so the search gives up after 100 more replies.
func refillRecent(tx *store.Tx, ref domain.Ref, root, removed *domain.Event, from domain.Slot) {
	refill := func(e *domain.Event) bool {
		if e.Deleted() || root.Thread.Lists(e.Author()) {
			return false
		}
		root.Thread.Refill(e, removed)
		tx.RequireUnchanged(store.EventKey(ref, e.ID.Slot())) // it may be deleted by a commit that is only half visible
		return true
	}
	last := tx.EventIn(ref, from)
	tx.AbortAndRetryUnless(last != nil)
	if refill(last) {
		return
	}
	for _, limit := range []int{5, 15, 80} {
		page := tx.Replies(ref, root.ID, domain.Latest(last.ID.Index(), limit))
		for _, last = range page.Events {
			if refill(last) {
				return
			}
		}
		if !page.More {
			root.Thread.SetLastUnlisted(0)
			return
		}
	}
	root.Thread.SetLastUnlisted(last.Link.Prev)
	root.Thread.Partial = true
}
