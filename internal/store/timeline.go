package store

import (
	"github.com/threadroom/threadroom/internal/domain"
	"github.com/threadroom/threadroom/internal/table"
)

// Timeline returns a page of a room's main timeline. To detect an event that a query missed, it follows each
// event's PrevOnTimeline. The head, or the event at the upper bound, points to the page's last event.
//
// The first query takes no notice of gaps, so a page that meets no long run of tombstones never reads one.
func (tx *Tx) Timeline(ref domain.Ref, w domain.Window) Page {
	if w.Before < domain.MaxIndex {
		tx.prefetchIndex(ref, w.Before)
	}
	return tx.pageOf(ref, w, []string{skTimeline}, func(head *domain.Head, w domain.Window, scans []*scan) (Page, bool) {
		last := head.LastOnTimeline
		if w.Before < head.NextIndex {
			bound := tx.EventAt(ref, w.Before)
			if bound == nil {
				return Page{}, false
			}
			last = bound.PrevOnTimeline
		}
		t, rest := timeline{tx: tx, ref: ref, w: w}, stretch{w.After, last.Index()}
		whole := t.walk(scans[0], &rest, true) && t.walkBetweenGaps(rest)
		return t.page, whole
	})
}

// stretch is the timeline's events with low < index <= high.
type stretch struct{ low, high int64 }

func (s *stretch) empty() bool { return s.low >= s.high }

// cutAt removes and returns what a page meets before a gap, and removes the gap too. If gap is nil, that is everything.
func (s *stretch) cutAt(gap *domain.Gap, descending bool) stretch {
	part := *s
	switch {
	case gap == nil:
		s.low = s.high
	case descending:
		part.low, s.high = max(s.low, gap.Last), min(s.high, gap.After)
	default:
		part.high, s.low = min(s.high, gap.After), max(s.low, gap.Last)
	}
	return part
}

// timeline builds one page of a room's main timeline.
type timeline struct {
	tx   *Tx
	ref  domain.Ref
	w    domain.Window
	page Page
}

// wanted returns how many more listed events must be read: one past a full page, to learn whether there is more.
func (t *timeline) wanted() int { return t.w.Limit + 1 - len(t.page.Events) }

// longGap is about how many tombstones make a read unit. A shorter gap is cheaper to read through than to jump over.
const longGap = 8

// walk offers the page the events of a stretch, and removes them from it. It reports whether the scan missed none.
// With stopAtGaps, it stops instead of loading more of a scan that has met a long gap.
func (t *timeline) walk(s *scan, rest *stretch, stopAtGaps bool) (whole bool) {
	for metGap, inRow := false, 0; !rest.empty(); s.next() {
		if stopAtGaps && metGap && s.drained() {
			break
		}
		item := s.nextEvent(t.w)
		e := t.tx.decodeEvent(item)
		switch {
		case e != nil && t.w.Descending && e.ID.Index() == rest.high:
			rest.high = e.PrevOnTimeline.Index()
		case e != nil && !t.w.Descending && e.PrevOnTimeline.Index() <= rest.low:
			rest.low = e.ID.Index()
		default:
			return false
		}
		if e.Listed() && !t.page.offer(e, item, t.w.Limit) {
			break
		}
		if inRow++; !e.InGap {
			inRow = 0
		}
		metGap = metGap || inRow == longGap
	}
	return true
}

// walkBetweenGaps completes the page with a query for each part of a stretch that lies between two gaps.
func (t *timeline) walkBetweenGaps(rest stretch) (whole bool) {
	if t.page.More || rest.empty() {
		return true
	}
	gaps := t.tx.scanGaps(t.ref, rest, t.w.Descending, t.wanted()+1)
	for !t.page.More && !rest.empty() {
		// Count each index as an event, so that we never query a part that the page will not reach.
		var parts []stretch
		var queries []table.Query
		for indexes := int64(0); indexes < int64(t.wanted()) && !rest.empty(); {
			if part := rest.cutAt(t.tx.decode[domain.Gap](gaps.next()), t.w.Descending); !part.empty() {
				w := domain.Window{After: part.low, Before: part.high + 1, Descending: t.w.Descending, Limit: t.wanted() - 1}
				parts, queries = append(parts, part), append(queries, rangeOf(t.ref, skTimeline, w))
				indexes += part.high - part.low
			}
		}
		for i, s := range t.tx.scans(queries...) {
			if !t.page.More && !t.walk(s, &parts[i], false) {
				return false
			}
		}
	}
	return true
}
