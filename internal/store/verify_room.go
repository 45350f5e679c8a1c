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

// roomCheck replays a room's log, and compares everything that is derived from the log with what is stored.
type roomCheck struct {
	tx          *Tx
	head        *domain.Head
	headItem    *table.Item
	events      []*domain.Event      // by index, and without bodies
	bodies      map[int64]bool       // the indexes that have an external body
	offTimeline []measured           // by index
	gaps        map[int64]domain.Gap // by the index in their keys
	agents      []string
	bridged     map[string]*domain.Binding // one bridged binding of each channel
	findings    []finding
	// incomplete is set if an event or a binding is missing or unreadable. Nothing is derived from the rest then.
	incomplete bool
}

func (tx *Tx) verifyRoom(ref domain.Ref, now domain.Instant, repairing bool) []finding {
	c := roomCheck{tx: tx, head: tx.Head(ref), headItem: tx.item(HeadKey(ref)), bodies: map[int64]bool{}, gaps: map[int64]domain.Gap{}, bridged: map[string]*domain.Binding{}}
	switch {
	case c.head == nil && tx.scan(table.Query{PK: roomPK(ref), Limit: 1}).peek() == nil:
		return nil // erased since the scan
	case c.head == nil:
		return []finding{{key: HeadKey(ref), text: "the room has items, but no head"}}
	case !c.head.Exists():
		return compareIndexKeys(c.headItem, tx.headItem(c.head))
	}
	c.read()
	c.checkLog()
	if !c.incomplete {
		rebuilt := c.checkPointers()
		if c.checkGaps(rebuilt); repairing {
			c.coverOldTombstones(rebuilt)
		}
		c.checkHead(now)
	}
	if len(c.findings) > 0 {
		// Read the head again: a room that was written during the check can look broken.
		tx.Invalidate(HeadKey(ref))
		tx.requireSameAs(c.headItem)
	}
	return c.findings
}

func (c *roomCheck) read() {
	ref, hasMetadata := c.head.Ref, false
	for item := range c.tx.scan(table.Query{PK: roomPK(ref)}).items {
		findings := c.tx.inspect(func() []finding { return c.readItem(item) })
		c.findings = append(c.findings, findings...)
		c.incomplete = c.incomplete || strings.HasPrefix(item.SK, skBinding) && len(findings) > 0 && findings[0].fix == nil
		hasMetadata = hasMetadata || item.SK == skMetadata
	}
	if c.head.MetadataVersion > 0 && !hasMetadata {
		c.findings = append(c.findings, finding{key: MetadataKey(ref), text: "the room's metadata is missing"})
	}
	slices.SortFunc(c.events, func(a, b *domain.Event) int { return cmp.Compare(a.ID.Slot(), b.ID.Slot()) })
}

func (c *roomCheck) readItem(item *table.Item) (findings []finding) {
	tx := c.tx
	switch {
	case slotOf(item.SK) != 0:
		e := tx.decodeEvent(item)
		if e.ID.Slot() != slotOf(item.SK) || e.Deleted() == (e.Body != nil || e.ExternalBodySize > 0) {
			return []finding{{key: item.Key, text: "the event does not match its key, or its body does not match its state"}}
		}
		want := tx.eventItem(c.head.Ref, e)
		if !e.ID.Slot().OnTimeline() {
			extent := threadEntryOf(item).extent
			setExtent(want, extent)
			c.offTimeline = append(c.offTimeline, measured{e.ID.Index(), item.Size(), extent})
		}
		findings = compareIndexKeys(item, want)
		e.Body = nil
		c.events = append(c.events, e)
	case strings.HasPrefix(item.SK, skBody):
		tx.decode[externalBody](item)
		index, _ := unpad(item.SK[len(skBody):])
		c.bodies[index] = true
	case strings.HasPrefix(item.SK, skGap):
		last, _ := unpad(item.SK[len(skGap):])
		c.gaps[last] = *tx.decode[domain.Gap](item)
	case strings.HasPrefix(item.SK, skBinding):
		b := tx.decode[domain.Binding](item)
		if b.ChannelType == domain.TypeAI {
			c.agents = append(c.agents, b.Channel)
		} else if b.Bridged() {
			c.bridged[b.Channel] = b
		}
		findings = compareIndexKeys(item, tx.bindingItem(c.head, b))
	case strings.HasPrefix(item.SK, skFollowUp):
		if f := tx.decode[domain.FollowUp](item); len(f.Triggers) > 0 {
			findings = compareIndexKeys(item, tx.followUpItem(c.head.Ref, f))
		}
	case item.SK == skMetadata:
		tx.decode[domain.Metadata](item)
	}
	return findings
}

// checkLog checks the events themselves. They are not derived, so a missing one cannot be repaired.
func (c *roomCheck) checkLog() {
	ref, next, last := c.head.Ref, int64(0), domain.Instant(0)
	lost := func(key Key, format string, args ...any) {
		c.findings = append(c.findings, finding{key: key, text: fmt.Sprintf(format, args...)})
	}
	for _, e := range c.events {
		key, index := EventKey(ref, e.ID.Slot()), e.ID.Index()
		if index != next {
			lost(key, "index %d follows where %d should", index, next)
			c.incomplete = true
		}
		if e.At < last {
			lost(key, "created_at goes backwards")
		}
		if e.ExternalBodySize > 0 && !c.bodies[index] {
			lost(key, "the event's body is missing")
		}
		if e.ExternalBodySize > 0 {
			delete(c.bodies, index)
		}
		if root := e.ID.Parent(); !c.incomplete && e.ID.IsReply() && c.events[root.Index()].ID != root {
			lost(key, "the reply's root is missing")
			c.incomplete = true
		}
		next, last = index+1, e.At
	}
	if next < c.head.NextIndex {
		lost(HeadKey(ref), "the events from index %d to %d are missing", next, c.head.NextIndex-1)
		c.incomplete = true
	}
	for index := range c.bodies {
		if key := bodyKey(ref, index); !c.incomplete {
			c.repairable(key, "no event has this body", func(tx *Tx) { tx.remove(key).unconditional = true })
		}
	}
}

func (c *roomCheck) repairable(key Key, text string, fix func(*Tx)) {
	c.findings = append(c.findings, finding{key, text, func(tx *Tx) {
		tx.requireSameAs(c.headItem)
		fix(tx)
	}})
}

// rebuild returns the events with what is derived worked out anew. It rebuilds each thread by adding its replies again.
func (c *roomCheck) rebuild() []domain.Event {
	rebuilt := make([]domain.Event, len(c.events))
	var onTimeline domain.Slot
	for i, stored := range c.events {
		e := &rebuilt[i]
		*e = *stored
		e.PrevOnTimeline, e.Thread = onTimeline, domain.Thread{Unknown: stored.Thread.Unknown}
		if e.ID.Slot().OnTimeline() {
			onTimeline = e.ID.Slot()
		}
		if e.ID.IsReply() && !e.Deleted() {
			rebuilt[e.ID.Parent().Index()].Thread.Add(e)
			e.Link.FirstByAuthor, e.Link.SameAuthor = stored.Link.FirstByAuthor, stored.Link.SameAuthor // raiseBounds checks these
		}
	}
	for i, stored := range c.events {
		want := &rebuilt[i]
		sameRecent := slices.EqualFunc(stored.Thread.Recent, want.Thread.Recent, func(a, b domain.Replier) bool { return a.Author == b.Author && a.Latest == b.Latest })
		if want.Thread.Partial = stored.Thread.Partial; sameRecent || stored.Thread.Partial && c.listsOnlyRepliers(stored) {
			want.Thread.Recent = stored.Thread.Recent
		}
		if bound := stored.Thread.Unlisted; bound.Index() < 0 || c.replyIn(stored, bound) != nil {
			want.Thread.Unlisted = stored.Thread.Unlisted
		}
		want.InGap = stored.InGap && !want.Listed() && want.ID.Slot().OnTimeline()
	}
	raiseBounds(rebuilt)
	return rebuilt
}

// checkPointers compares each event with its rebuilt form, and returns those.
func (c *roomCheck) checkPointers() []domain.Event {
	rebuilt := c.rebuild()
	for i, stored := range c.events {
		want := &rebuilt[i]
		if reflect.DeepEqual(stored, want) {
			continue
		}
		text := "its pointer to the event or the reply before it, or its note of a gap, is wrong"
		if !reflect.DeepEqual(stored.Thread, want.Thread) {
			text = fmt.Sprintf("its summary, with a count of %d, differs from its %d replies", stored.Thread.Count, want.Thread.Count)
		}
		c.repairable(EventKey(c.head.Ref, stored.ID.Slot()), text, func(tx *Tx) {
			if e := tx.Event(c.head.Ref, want.ID); e != nil {
				e.PrevOnTimeline, e.Link, e.Thread, e.InGap = want.PrevOnTimeline, want.Link, want.Thread, want.InGap
				tx.PutEvent(tx.Head(c.head.Ref), e)
			}
		})
	}
	return rebuilt
}

// replyIn returns the reply to a root that is in a slot, deleted or not, or nil.
func (c *roomCheck) replyIn(root *domain.Event, slot domain.Slot) *domain.Event {
	if index := slot.Index(); index >= 0 && index < int64(len(c.events)) && c.events[index].ID.Slot() == slot && c.events[index].ID.Parent() == root.ID {
		return c.events[index]
	}
	return nil
}

// listsOnlyRepliers reports whether each entry of a root's Recent points to a reply in that thread by that author.
func (c *roomCheck) listsOnlyRepliers(root *domain.Event) bool {
	return !slices.ContainsFunc(root.Thread.Recent, func(r domain.Replier) bool {
		reply := c.replyIn(root, r.Latest)
		return reply == nil || reply.Deleted() || reply.Author() != r.Author
	})
}

// checkHead must come last. The other repairs require an unchanged head, and this one changes it.
func (c *roomCheck) checkHead(now domain.Instant) {
	want := *c.head
	want.NextIndex, want.LastOnTimeline = int64(len(c.events)), 0
	for _, e := range c.events {
		if e.ID.Slot().OnTimeline() {
			want.LastOnTimeline = e.ID.Slot()
		}
	}
	if slices.Sort(c.agents); !slices.Equal(slices.Sorted(slices.Values(want.Agents)), c.agents) {
		want.Agents, want.AgentModes = c.agents, domain.AgentModes{}
	}
	if version := c.tx.agentVersion(want.Org); version != nil && version.ID == want.AgentModes.Version {
		// Trust only the channels here: verifyDirectory checks what the version says.
		want.NoteAgentModes(version.ID, c.tx.AgentsAmong(want.Org, want.Agents, &domain.AgentVersion{}))
	}
	if !c.offsetsHold() {
		want.Offsets = domain.Offsets{} // the count starts again, and the replies so far are read by key
	}
	for _, b := range c.bridged {
		if !c.head.BridgesUnlisted() {
			want.NoteBridged(b)
		}
	}
	if deadline := want.NextDeadline(max(now, want.UpdatedAt)); deadline != 0 && (want.DueAt == 0 || want.DueAt > deadline) {
		want.DueAt = deadline
	}
	text := "its count of events, its pointer to the last, its total of their sizes, or its note of agents and bridges is wrong"
	switch {
	case want.DueAt != c.head.DueAt:
		text = "the sweep would come late for the room's next deadline, or never"
	case reflect.DeepEqual(&want, c.head):
		c.findings = append(c.findings, compareIndexKeys(c.headItem, c.tx.headItem(c.head))...)
		return
	}
	c.repairable(HeadKey(c.head.Ref), text, func(tx *Tx) { tx.PutHead(&want) })
}
