package store

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/threadroom/threadroom/internal/domain"
	"github.com/threadroom/threadroom/internal/table"
)

// roomCheck replays a room's log, and compares all that is derived from it with what is stored.
type roomCheck struct {
	tx       *Tx
	head     *domain.Head
	headItem *table.Item
	events   []*domain.Event // by index, and without bodies
	bodies   map[int64]bool  // which lie apart
	agents   []string
	bridges  domain.Bridges
	findings []Finding
	// unsound is set if the log itself is incomplete, so that nothing may be derived from it.
	unsound bool
}

func (tx *Tx) verifyRoom(ref domain.Ref, now domain.Instant) []Finding {
	return tx.inspect(func() []Finding {
		c := roomCheck{tx: tx, head: tx.Head(ref), headItem: tx.item(HeadKey(ref)), bodies: map[int64]bool{}}
		switch {
		case tx.err != nil:
			return nil
		case c.head == nil:
			if tx.scans(table.Query{PK: roomPK(ref), Limit: 1})[0].peek() == nil {
				return nil // erased since the scan
			}
			return []Finding{{Key: HeadKey(ref), Text: "the room has items, but no head"}}
		case !c.head.Exists():
			return misplaced(c.headItem, tx.headItem(c.head))
		}
		c.read()
		c.checkLog()
		if !c.unsound {
			c.checkPointers()
			c.checkHead(now)
		}
		// A room that was written meanwhile can look broken without being so.
		if tx.Forget(HeadKey(ref)); len(c.findings) > 0 && !tx.unchanged(c.headItem) {
			return nil
		}
		return c.findings
	})
}

func (c *roomCheck) read() {
	tx, ref := c.tx, c.head.Ref
	s := tx.scans(table.Query{PK: roomPK(ref)})[0]
	hasMetadata := false
	for item := s.next(); item != nil; item = s.next() {
		c.findings = append(c.findings, tx.inspect(func() []Finding { return c.readItem(item) })...)
		hasMetadata = hasMetadata || item.SK == skMetadata
	}
	if c.head.MetadataVersion > 0 && !hasMetadata {
		c.findings = append(c.findings, Finding{Key: MetadataKey(ref), Text: "the room's metadata is missing"})
	}
	slices.SortFunc(c.events, func(a, b *domain.Event) int { return cmp.Compare(a.ID.Slot(), b.ID.Slot()) })
}

func (c *roomCheck) readItem(item *table.Item) (findings []Finding) {
	tx := c.tx
	switch {
	case slotOf(item.SK) != 0:
		e := tx.decodeEvent(item)
		if e == nil {
			return nil
		}
		if e.ID.Slot() != slotOf(item.SK) || e.Deleted() == (e.Body != nil || e.Apart > 0) {
			return []Finding{{Key: item.Key, Text: "the event does not match its key, or its body does not match its state"}}
		}
		findings = misplaced(item, tx.eventItem(c.head.Ref, e))
		e.Body = nil
		c.events = append(c.events, e)
	case strings.HasPrefix(item.SK, skBody):
		index, _ := unpad(item.SK[len(skBody):])
		c.bodies[index] = decode[apartBody](tx, item) != nil
	case strings.HasPrefix(item.SK, skBinding):
		if b := decode[domain.Binding](tx, item); b != nil {
			if b.ChannelType == domain.TypeAI {
				c.agents = append(c.agents, b.Channel)
			}
			c.bridges.Add(b)
			findings = misplaced(item, tx.bindingItem(c.head, b))
		} else {
			c.unsound = true
		}
	case strings.HasPrefix(item.SK, skFollowUp):
		if f := decode[FollowUp](tx, item); f != nil && len(f.Triggers) > 0 {
			findings = misplaced(item, tx.followUpItem(c.head.Ref, f))
		}
	case item.SK == skMetadata:
		decode[domain.Metadata](tx, item)
	}
	return findings
}

// checkLog checks what is not derived, and so cannot be repaired.
func (c *roomCheck) checkLog() {
	ref, next, last := c.head.Ref, int64(0), domain.Instant(0)
	lost := func(key Key, format string, args ...any) {
		c.findings = append(c.findings, Finding{Key: key, Text: fmt.Sprintf(format, args...)})
	}
	for _, e := range c.events {
		key, index := EventKey(ref, e.ID.Slot()), e.ID.Index()
		if index != next {
			lost(key, "index %d follows where %d should", index, next)
			c.unsound = true
		}
		if e.At < last {
			lost(key, "created_at goes backwards")
		}
		if e.Apart > 0 && !c.bodies[index] {
			lost(key, "the event's body is missing")
		}
		if e.Apart > 0 {
			delete(c.bodies, index)
		}
		if root := e.ID.Parent(); !c.unsound && e.ID.IsReply() && c.events[root.Index()].ID != root {
			lost(key, "the reply's root is missing")
			c.unsound = true
		}
		next, last = index+1, e.At
	}
	if next < c.head.Next {
		lost(HeadKey(ref), "the events from index %d to %d are missing", next, c.head.Next-1)
		c.unsound = true
	}
	for index := range c.bodies {
		if key := bodyKey(ref, index); !c.unsound {
			c.repairable(key, "no event has this body", func(tx *Tx) { tx.remove(key).blind = true })
		}
	}
}

func (c *roomCheck) repairable(key Key, text string, fix func(*Tx)) {
	c.findings = append(c.findings, Finding{key, text, func(tx *Tx) {
		if tx.unchanged(c.headItem) {
			fix(tx)
		}
	}})
}

// checkPointers rebuilds each thread by adding its replies again.
func (c *roomCheck) checkPointers() {
	rebuilt := make([]domain.Event, len(c.events))
	var onTimeline domain.Slot
	for i, stored := range c.events {
		e := &rebuilt[i]
		*e = *stored
		e.PrevOnTimeline, e.Thread = onTimeline, domain.Thread{}
		if e.ID.Slot().OnTimeline() {
			onTimeline = e.ID.Slot()
		}
		if e.ID.IsReply() && !e.Deleted() {
			rebuilt[e.ID.Parent().Index()].Thread.Add(e)
			// It is only a shortcut, so false is always right.
			e.Link.Debut = stored.Link.Debut && (e.Link.Debut || c.events[e.ID.Parent().Index()].Thread.Partial)
		}
	}
	for i, stored := range c.events {
		want := &rebuilt[i]
		if want.Thread.Partial = stored.Thread.Partial; stored.Thread.Partial && c.listsOnlyRepliers(stored) {
			want.Thread.Recent = stored.Thread.Recent
		}
		if reflect.DeepEqual(stored, want) {
			continue
		}
		text := "its pointer to the event or the reply before it is wrong"
		if !reflect.DeepEqual(stored.Thread, want.Thread) {
			text = fmt.Sprintf("its summary, with a count of %d, differs from its %d replies", stored.Thread.Count, want.Thread.Count)
		}
		c.repairable(EventKey(c.head.Ref, stored.ID.Slot()), text, func(tx *Tx) {
			if e := tx.Event(c.head.Ref, want.ID); e != nil {
				e.PrevOnTimeline, e.Link, e.Thread = want.PrevOnTimeline, want.Link, want.Thread
				tx.PutEvent(c.head.Ref, e)
			}
		})
	}
}

// listsOnlyRepliers reports whether each of a root's recent participants has the reply that they are listed for.
func (c *roomCheck) listsOnlyRepliers(root *domain.Event) bool {
	return !slices.ContainsFunc(root.Thread.Recent, func(r domain.Replier) bool {
		index := r.Latest.Index()
		if index < 0 || index >= int64(len(c.events)) {
			return true
		}
		reply := c.events[index]
		return reply.ID.Parent() != root.ID || reply.Deleted() || reply.Author() != r.Author
	})
}

// checkHead comes last, since its repair ends the others' claim that the room has not changed.
func (c *roomCheck) checkHead(now domain.Instant) {
	want := *c.head
	want.Next, want.LastOnTimeline = int64(len(c.events)), 0
	for _, e := range c.events {
		if e.ID.Slot().OnTimeline() {
			want.LastOnTimeline = e.ID.Slot()
		}
	}
	if slices.Sort(c.agents); !slices.Equal(slices.Sorted(slices.Values(want.Agents)), c.agents) {
		want.Agents = c.agents
	}
	want.Bridges |= c.bridges
	if wake := want.Wake(max(now, want.UpdatedAt)); wake != 0 && (want.Due == 0 || want.Due > wake) {
		want.Due = wake
	}
	text := "its count of events, its pointer to the last, or its note of agents and bridges is wrong"
	switch {
	case want.Due != c.head.Due:
		text = "the sweep would come late for the room's next deadline, or never"
	case reflect.DeepEqual(&want, c.head):
		c.findings = append(c.findings, misplaced(c.headItem, c.tx.headItem(c.head))...)
		return
	}
	c.repairable(HeadKey(c.head.Ref), text, func(tx *Tx) { tx.PutHead(&want) })
}
