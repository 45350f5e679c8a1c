package ops

import (
	"github.com/threadroom/threadroom/api"
	"github.com/threadroom/threadroom/internal/domain"
	"github.com/threadroom/threadroom/internal/store"
)

func (w *work) wantReceipt(org, key string) {
	if key != "" {
		w.Want(store.ReceiptKey(org, key))
	}
}

// keyOf returns the digest of a message's idempotency key, or "". A key that was
// first used under one of the sender's former addresses keeps that digest.
func (w *work) keyOf(org string, channel *domain.Channel, m *domain.Message, participant, namedRoom string) string {
	if m.Key == "" {
		return ""
	}
	for _, former := range domain.FormerMembers(channel, m.Sender) {
		if key := m.KeyFor(former.Participant, namedRoom); w.Receipt(org, key) != nil {
			return key
		}
	}
	return m.KeyFor(participant, namedRoom)
}

// rereadReceipt is for a send that is about to be refused, and so will commit
// nothing that could show its read to be stale: its first try may have been
// stored, and the room closed, between the reads of the key and of the head.
func (w *work) rereadReceipt(org, key string) {
	if key != "" && w.Receipt(org, key) == nil {
		w.Forget(store.ReceiptKey(org, key))
	}
}

// readRepeats reads the events that a batch's keys have stored before, all at once.
func (w *work) readRepeats(sc Scope, messages []*domain.Message) {
	var ids []domain.EventID
	for _, m := range messages {
		if _, e, err := w.draft(sc.Org, m, sc.Room); err == nil && e.Key != "" {
			if receipt := w.Receipt(sc.Org, e.Key); receipt != nil {
				w.WantEvent(sc.ref(), receipt.Event)
				ids = append(ids, receipt.Event)
			}
		}
	}
	var firsts []*domain.Event
	for _, id := range ids {
		if first := w.Event(sc.ref(), id); first != nil {
			firsts = append(firsts, first)
		}
	}
	w.ReadBodies(sc.ref(), firsts...)
}

// repeat answers a message whose idempotency key has been used. For any other,
// the answer is no Duplicate.
func (w *work) repeat(sc Scope, m *domain.Message, key string) (api.Sent, error) {
	if key == "" {
		return api.Sent{}, nil
	}
	receipt := w.Receipt(sc.Org, key)
	if receipt == nil {
		return api.Sent{}, nil
	}
	sc.Room = receipt.Room
	w.WantEvent(sc.ref(), receipt.Event)
	if w.follow(sc.Org, receipt.Pointer) == nil {
		return api.Sent{}, nil
	}
	if receipt.Fingerprint != m.Fingerprint {
		return api.Sent{}, api.Errorf(api.IdempotencyConflict,
			"idempotency_key was first used with other content or another parent_event_id: give each message a key of its own")
	}
	sent, err := w.duplicate(sc, receipt.Event)
	if m.Parent != "" && m.Trigger == "" && !receipt.Event.IsReply() {
		sent.Warnings = append(sent.Warnings, domain.ParentNotFound) // the first answer may never have arrived
	}
	return sent, err
}

// duplicate answers with an event that was stored before.
func (w *work) duplicate(sc Scope, id domain.EventID) (api.Sent, error) {
	first := w.Event(sc.ref(), id)
	if first == nil || !w.shownEverywhere(sc.ref(), first) {
		return api.Sent{}, store.ErrTorn
	}
	w.ReadBodies(sc.ref(), first)
	return api.Sent{Event: sc.show(first), Duplicate: true, Warnings: []api.Warning{}}, nil
}

// shownEverywhere reports whether the rest of an event's commit is visible too.
// Until it is, an acknowledgement could be followed by a read without the event.
func (w *work) shownEverywhere(ref domain.Ref, e *domain.Event) bool {
	if head := w.Head(ref); head == nil || head.Next <= e.ID.Index() {
		return false
	}
	if !e.ID.IsReply() || e.Deleted() {
		return true
	}
	root := w.Event(ref, e.ID.Parent())
	return root != nil && root.Thread.Last.Slot() >= e.ID.Slot()
}

// follow returns the room that a route or a key leads to, or nil if it has been
// deleted. A room that is being created can look just the same, so acting on nil
// is made conditional on what was seen.
func (w *work) follow(org string, pointer domain.Pointer) *domain.Head {
	ref := domain.Ref{Org: org, Room: pointer.Room}
	head := w.Head(ref)
	if head == nil || head.Pointer() != pointer {
		w.Check(store.HeadKey(ref))
		return nil
	}
	if !head.Exists() {
		return nil
	}
	return head
}
