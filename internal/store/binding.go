package store

import (
	"iter"
	"time"

	"github.com/threadroom/threadroom/api"
	"github.com/threadroom/threadroom/internal/domain"
	"github.com/threadroom/threadroom/internal/table"
)

// Binding returns a member's binding to a room, or nil.
func (tx *Tx) Binding(ref domain.Ref, m domain.Member) *domain.Binding {
	return get[domain.Binding](tx, BindingKey(ref, m))
}

// PutBinding stores a binding.
func (tx *Tx) PutBinding(h *domain.Head, b *domain.Binding) { tx.put(tx.bindingItem(h, b)) }

func (tx *Tx) bindingItem(h *domain.Head, b *domain.Binding) *table.Item {
	item := encode(tx, BindingKey(h.Ref, b.Member), b)
	if b.Participant != "" {
		item.Listings = table.IndexKey{PK: memberRoomsPK(h.Org, b.Member), SK: roomOrder(h)}
	}
	return item
}

// DeleteBinding removes a binding that has been read, and its route if that
// leads to this room. So every route has a binding, by which erasure finds it.
func (tx *Tx) DeleteBinding(h *domain.Head, b *domain.Binding) {
	tx.remove(BindingKey(h.Ref, b.Member))
	tx.DeleteRoute(h, b.Member)
	tx.PutDeparture(h, b)
}

// PutDeparture keeps a binding that has ended, since the relay may still owe its member earlier messages.
func (tx *Tx) PutDeparture(h *domain.Head, b *domain.Binding) {
	if b.Bridged() && b.Since < b.Until {
		item := encode(tx, inRoom(h.Ref, skDeparture+pad(b.Until)+"#"+b.ID), b)
		item.Expires = h.LastDetach.At.Add(departureLife).Time().Unix()
		tx.put(item)
	}
}

// Bindings returns a page of a room's bindings, by channel.
func (tx *Tx) Bindings(ref domain.Ref, q api.PageQuery) (bindings []*domain.Binding, next *string, err error) {
	l := listing{name: "bindings", partitions: []string{roomPK(ref)}, prefix: skBinding}
	next, err = l.page(tx, q, func(*table.Item) []Key { return nil }, func(item *table.Item) int {
		if b := decode[domain.Binding](tx, item); b != nil {
			bindings = append(bindings, b)
		}
		return len(item.Data)
	})
	return bindings, next, err
}

// HasParticipant reports whether anyone but agents is attached to a room.
func (tx *Tx) HasParticipant(h *domain.Head) bool {
	s := tx.scans(table.Query{PK: roomPK(h.Ref), From: skBinding, To: skBinding + skEnd, Limit: len(h.Agents) + 1})[0]
	for b := decode[domain.Binding](tx, s.next()); b != nil; b = decode[domain.Binding](tx, s.next()) {
		if b.ChannelType != domain.TypeAI {
			return true
		}
	}
	return false
}

// BridgedBindings returns the bindings that a bridge may owe the events from an index on.
// It jumps over the participants of a group or of a socket channel, so a crowd costs nothing.
func (tx *Tx) BridgedBindings(h *domain.Head, index int64) iter.Seq[*domain.Binding] {
	return func(yield func(*domain.Binding) bool) {
		if h.Bridges != 0 {
			tx.walkBridged(h, index, yield)
		}
	}
}

func (tx *Tx) walkBridged(h *domain.Head, index int64, yield func(*domain.Binding) bool) {
	q := table.Query{PK: roomPK(h.Ref), From: skBinding, To: skBinding + skEnd, Limit: 12}
	covered := "" // a channel whose remaining bindings are of no interest
	for s := tx.scans(q)[0]; ; {
		b := decode[domain.Binding](tx, s.next())
		if b == nil {
			return
		}
		switch {
		case b.Channel == covered:
		case b.Bridged():
			if !yield(b) {
				return
			}
			if b.IsGroup() && b.Since <= index {
				covered = b.Channel
			}
		case !h.Bridges.MayHold(b.Channel):
			covered = b.Channel
		}
		if b.Channel == covered && len(s.page.Items) == 0 && s.page.More {
			q.From = skBinding + covered + "#" + skEnd
			s = tx.scans(q)[0]
		}
	}
}

// departureLife is how long a message can wait for the bus, and still
// reach someone who has been detached since.
const departureLife = 30 * 24 * time.Hour

// Departures returns the bridged bindings that were detached after an index was written.
func (tx *Tx) Departures(ref domain.Ref, index int64) (departed []*domain.Binding) {
	s := tx.scans(table.Query{PK: roomPK(ref), From: skDeparture + pad(index+1), To: skDeparture + skEnd})[0]
	for b := decode[domain.Binding](tx, s.next()); b != nil; b = decode[domain.Binding](tx, s.next()) {
		departed = append(departed, b)
	}
	return departed
}
