package domain

import (
	"cmp"
	"slices"

	"github.com/threadroom/threadroom/api"
)

const maxRecent = 5

// ParentNotFound is the warning for a message that has dropped to the top level.
var ParentNotFound = api.Warning{Code: api.WarnParentNotFound, Message: "parent_event_id names no event of this room, so the message is at top level"}

// RootFor is the thread rule: it returns the root that a message joins, or zero
// for the top level. A reply to a reply joins the root, an answer goes where its
// trigger is, and a parent that is no event of the room (nil) costs only a warning.
func RootFor(m *Message, trigger EventID, parent *Event) (root EventID, warnings []api.Warning) {
	switch {
	case !trigger.IsZero():
		if root = trigger.Parent(); m.Parent != "" && (root.IsZero() || ParseEventID(m.Parent).Root() != root) {
			warnings = []api.Warning{{Code: api.WarnParentIgnored, Message: "an answer takes its trigger's parent_event_id, not its own"}}
		}
	case parent != nil:
		root = parent.Subject().Root()
	case m.Parent != "":
		warnings = []api.Warning{ParentNotFound}
	}
	return root, warnings
}

// Thread is what a root knows of the replies that are not deleted.
type Thread struct {
	Count  int64     `json:"-"` // kept in the item's atomic counter
	Last   EventID   `json:"last,omitzero"`
	LastAt Instant   `json:"at,omitzero"`
	Recent []Replier `json:"recent,omitempty"` // newest first
	// Partial is set once the search for an author to list has given up, so that Recent may lack some.
	Partial bool `json:"partial,omitzero"`
}

// Replier is one of a thread's latest distinct authors, with their latest reply.
type Replier struct {
	Author string `json:"a"`
	Latest Slot   `json:"s"`
}

// Link chains a thread's replies from the last to the first. The index of
// replies lags; the chain is what makes a page of them exact.
type Link struct {
	Prev Slot `json:"prev,omitzero"`
	// Debut is set if the thread was known to hold no earlier reply by this author.
	Debut bool `json:"debut,omitzero"`
}

// Add appends a reply to the thread.
func (t *Thread) Add(reply *Event) {
	reply.Link = Link{Prev: t.Last.Slot(), Debut: !t.Partial && len(t.Recent) < maxRecent && !t.Lists(reply.Author())}
	t.Count++
	t.Last, t.LastAt = reply.ID, reply.At
	t.Recent = slices.DeleteFunc(t.Recent, func(r Replier) bool { return r.Author == reply.Author() })
	t.Admit(reply)
}

// Remove takes a reply out of the thread. previous is the reply before it, and
// is needed only if this was the last. It reports whether Recent now has a
// vacancy: it goes to the latest earlier reply whose author is not listed.
func (t *Thread) Remove(reply, previous *Event) (vacancy bool) {
	if t.Count--; t.Count == 0 {
		*t = Thread{}
		return false
	}
	if t.Last == reply.ID {
		t.Last, t.LastAt = previous.ID, previous.At
	}
	listed := len(t.Recent)
	t.Recent = slices.DeleteFunc(t.Recent, func(r Replier) bool { return r.Latest == reply.ID.Slot() })
	// A list with room to spare names every author, so only this one could return.
	nobodyElse := listed < maxRecent && reply.Link.Debut
	return len(t.Recent) < listed && !nobodyElse
}

// Lists reports whether an author is among the recent ones.
func (t *Thread) Lists(author string) bool {
	return slices.ContainsFunc(t.Recent, func(r Replier) bool { return r.Author == author })
}

// Admit lists the author of a reply, who must not be listed yet.
func (t *Thread) Admit(reply *Event) {
	t.Recent = append(t.Recent, Replier{reply.Author(), reply.ID.Slot()})
	slices.SortFunc(t.Recent, func(a, b Replier) int { return cmp.Compare(b.Latest, a.Latest) })
	t.Recent = t.Recent[:min(len(t.Recent), maxRecent)]
}

// Summary describes the event's thread, or is nil if it has no replies.
func (e *Event) Summary() *api.Summary {
	if e.Thread.Count == 0 {
		return nil
	}
	summary := &api.Summary{
		RootEventID: e.ID.String(),
		ReplyCount:  e.Thread.Count,
		LastReplyAt: e.Thread.LastAt.Time(),
		LastReplyID: e.Thread.Last.String(),
	}
	for _, replier := range e.Thread.Recent {
		summary.RecentParticipants = append(summary.RecentParticipants, replier.Author)
	}
	return summary
}
