package sim

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/threadroom/threadroom/api"
)

// mayShow reports whether the commit was applied before the call ended.
func (c *call) mayShow(commit *commit) bool { return commit != nil && !commit.at.After(c.ended) }

// mustShow reports whether the commit was acknowledged, or whole, before the call began.
func (c *call) mustShow(commit *commit) bool { return commit != nil && !commit.sure.After(c.began) }

// states returns the versions of an event that a call may show.
func (c *call) states(e *entry) (states []version) {
	for _, v := range e.versions {
		if c.mustShow(v.since) {
			states = nil
		}
		if c.mayShow(v.since) {
			states = append(states, v)
		}
	}
	return states
}

func (s *simulation) checkRead(c *call) {
	if e := s.journal.entries[c.target]; errors.Is(c.err, api.EventNotFound) && e != nil {
		l := e.commit.life
		if l.Ref == c.Ref && !c.mayShow(l.died) && (c.kind != "edit" || !e.latest().deleted) {
			s.failf("%s (%s) did not find index %d of %v", c.name, c.kind, e.Index, c.Ref)
		}
	}
	if c.err != nil || c.query == nil && c.rootIDs == nil && c.page.Events == nil {
		return
	}
	// All of an answer must come from one life of the room.
	err := errors.New("there was no such room")
	for _, l := range s.journal.lives[c.Ref] {
		if err != nil && c.mayShow(l.commits[0]) && !c.mustShow(l.died) {
			err = cmp.Or(c.checkShown(l), c.checkSummaries(l), s.checkPage(c, l))
		}
	}
	if err != nil {
		s.failf("%s (%s of %v): %v", c.name, c.kind, c.Ref, err)
	}
}

func (c *call) checkShown(l *life) error {
	for _, shown := range c.page.Events {
		if shown.Index >= int64(len(l.log)) || l.log[shown.Index].ID != shown.ID {
			return fmt.Errorf("%s is not the room's event %d", shown.ID, shown.Index)
		}
		if !slices.ContainsFunc(c.states(l.log[shown.Index]), func(v version) bool {
			return v.text == shown.Content.Text() && v.deleted == (shown.DeletedAt != nil) && reflect.DeepEqual(v.thread, shown.Thread)
		}) {
			return fmt.Errorf("index %d is in a state that it did not have then: %.30q, thread %+v", shown.Index, shown.Content.Text(), shown.Thread)
		}
	}
	return nil
}

func (c *call) checkSummaries(l *life) error {
	for _, id := range c.rootIDs {
		var shown *api.Summary
		if summary, listed := c.summaries[id]; listed {
			shown = &summary
		}
		states := []version{{}}
		if i := slices.IndexFunc(l.log, func(e *entry) bool { return e.ID == id }); i >= 0 {
			states = c.states(l.log[i])
		}
		if !slices.ContainsFunc(states, func(v version) bool { return reflect.DeepEqual(v.thread, shown) }) {
			return fmt.Errorf("%s did not have the summary %+v then", id, shown)
		}
	}
	return nil
}

// checkPage requires a page to skip nothing up to its last event or, if it says
// that there is no more, up to the end. So a pager misses and repeats nothing.
func (s *simulation) checkPage(c *call, l *life) error {
	if c.query == nil {
		return nil
	}
	q, shown := *c.query, c.page.Events
	root := s.rootFor(l, q.ParentEventID)
	if q.ParentEventID != "" && root == "" {
		return errors.New("the thread is another room's")
	}
	if len(shown) > limitOf(q) || c.page.HasMore && len(shown) < limitOf(q) {
		return fmt.Errorf("the page has %d events", len(shown))
	}
	// A pager never comes back for an event below one that it was shown, acknowledged or not.
	var passed int64
	if len(s.journal.lives[l.Ref]) == 1 { // else the bound may come from another life
		passed = int64(valueOf(q.BeforeIndex))
	}
	for _, e := range shown {
		passed = max(passed, e.Index)
	}
	for _, e := range window(q, l.log) {
		listed := func(v version) bool {
			if q.TopLevelOnly {
				return !e.isChange() && (e.ParentEventID == nil || e.AlsoSendToRoom) && (!v.deleted || v.thread != nil)
			}
			return root == "" || valueOf(e.ParentEventID) == root && !v.deleted
		}
		may := slices.ContainsFunc(c.states(e), listed)
		owed := c.mustShow(e.commit) || may && e.Index < passed
		must := owed && !slices.ContainsFunc(c.states(e), func(v version) bool { return !listed(v) })
		switch {
		case len(shown) > 0 && shown[0].ID == e.ID && may:
			shown = shown[1:]
		case len(shown) == 0 && c.page.HasMore && may:
			return nil
		case must:
			return fmt.Errorf("the page skips index %d", e.Index)
		}
	}
	if len(shown) > 0 {
		return fmt.Errorf("index %d has no place in the page", shown[0].Index)
	}
	if c.page.HasMore {
		return errors.New("the page says that there is more, and there is none")
	}
	return nil
}

func limitOf(q api.EventQuery) int { return cmp.Or(int(valueOf(q.Limit)), api.DefaultPageLimit) }

// window returns the part of a log within a query's bounds, in its order.
func window[T any](q api.EventQuery, log []T) []T {
	if q.BeforeIndex != nil {
		log = log[:min(len(log), int(*q.BeforeIndex))]
	}
	if q.AfterIndex != nil {
		log = log[min(len(log), int(*q.AfterIndex)+1):]
	}
	if log = slices.Clone(log); q.Order == "desc" {
		slices.Reverse(log)
	}
	return log
}
