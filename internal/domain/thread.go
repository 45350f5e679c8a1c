package domain

import (
	"cmp"
	"slices"

	"github.com/threadroom/threadroom/api"
)

const maxRecent = 5

// ParentNotFound is the warning for a message that goes to the top level because its parent is unknown.
var ParentNotFound = api.Warning{Code: api.WarnParentNotFound, Message: "parent_event_id names no event of this room, so the message is at top level"}

// RootFor is the thread rule. It returns the root under which a message goes, or zero for the top level.
//   - An agent's answer goes where its trigger is.
//   - A reply to a reply goes under the same root.
//   - If the parent is not in the room (nil), the message goes to the top level with a warning.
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

// Thread is a root's summary of its replies. Deleted replies are not part of it.
type Thread struct {
	Count  int64     `json:"-"` // stored in the item's atomic counter
	Last   EventID   `json:"last,omitzero"`
	LastAt Instant   `json:"at,omitzero"`
	Recent []Replier `json:"recent,omitempty"` // newest first
	// Partial is set if Recent may lack an author, because the search for one after a delete reached its limit.
	Partial bool    `json:"partial,omitzero"`
	Unknown Unknown `json:",embed"`
}

// Replier is one of a thread's latest distinct authors, with their latest reply.
type Replier struct {
	Author  string  `json:"a"`
	Latest  Slot    `json:"s"`
	Unknown Unknown `json:",embed"`
}

// Link makes a thread's replies a linked list, from the last to the first.
// The threads index can lag, so a page is read by following these links.
type Link struct {
	Prev Slot `json:"prev,omitzero"`
	// FirstByAuthor is set if this is known to be its author's first reply in the thread.
	FirstByAuthor bool    `json:"debut,omitzero"`
	Unknown       Unknown `json:",embed"`
}

// Add appends a reply to the thread.
func (t *Thread) Add(reply *Event) {
	reply.Link.Prev = t.Last.Slot()
	reply.Link.FirstByAuthor = !t.Partial && len(t.Recent) < maxRecent && !t.Lists(reply.Author())
	t.Count++
	t.Last, t.LastAt = reply.ID, reply.At
	t.Recent = slices.DeleteFunc(t.Recent, func(r Replier) bool { return r.Author == reply.Author() })
	t.AddRecent(reply)
}

// Remove takes a reply out of the summary. previous is the reply before it, and is needed
// only if reply was the last. It reports whether an earlier reply may have an author
// who now belongs in Recent. The caller then looks for that reply, and calls AddRecent.
func (t *Thread) Remove(reply, previous *Event) (refill bool) {
	if t.Count--; t.Count == 0 {
		*t = Thread{}
		return false
	}
	if t.Last == reply.ID {
		t.Last, t.LastAt = previous.ID, previous.At
	}
	listed := len(t.Recent)
	t.Recent = slices.DeleteFunc(t.Recent, func(r Replier) bool { return r.Latest == reply.ID.Slot() })
	// A list that was not full had every author, so only an earlier reply by this author could refill it.
	nobodyElse := listed < maxRecent && reply.Link.FirstByAuthor
	return len(t.Recent) < listed && !nobodyElse
}

// Lists reports whether an author is among the recent ones.
func (t *Thread) Lists(author string) bool {
	return slices.ContainsFunc(t.Recent, func(r Replier) bool { return r.Author == author })
}

// AddRecent adds the author of a reply to Recent. They must not be in it yet.
func (t *Thread) AddRecent(reply *Event) {
	t.Recent = append(t.Recent, Replier{Author: reply.Author(), Latest: reply.ID.Slot()})
	slices.SortFunc(t.Recent, func(a, b Replier) int { return cmp.Compare(b.Latest, a.Latest) })
	t.Recent = t.Recent[:min(len(t.Recent), maxRecent)]
}
