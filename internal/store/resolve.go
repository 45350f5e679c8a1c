package store

import (
	"errors"
	"fmt"
	"strings"

	"github.com/threadroom/threadroom/internal/table"
)

// resolve finds out what became of a commit whose answer was lost, by sending it
// again unchanged. Until it knows, deciding afresh could store a message twice.
func (tx *Tx) resolve(token string, writes []table.Write, err error) error {
	for wait := (backoff{store: tx.store}); passing(err) && wait.pause(tx.ctx); {
		if err = tx.store.Table.Commit(tx.ctx, token, writes); !errors.Is(err, table.ErrCondition) {
			continue
		}
		// Without a token that is remembered, a commit that has been applied is refused just the same.
		probe := tx.store.begin(tx.ctx)
		applied := probe.findMark(token[:markLength], writes, tx.claim)
		if probe.err == nil && !applied {
			if probe.rulesOut(writes) {
				return table.ErrCondition
			}
			return fmt.Errorf("%w: later writes hide whether a commit was applied", ErrUnavailable)
		}
		err = probe.err
	}
	if err != nil {
		return fmt.Errorf("%w: %w", ErrUnavailable, err)
	}
	return nil
}

// findMark reports whether a commit has been applied.
func (tx *Tx) findMark(mark string, writes []table.Write, taken *claim) bool {
	for _, w := range writes {
		tx.Want(w.Item.Key)
	}
	if taken != nil {
		tx.wantIndex(taken.ref, taken.index)
	}
	marked, onlyRemoved, untouched := false, true, false
	for _, w := range writes {
		item := tx.item(w.Item.Key)
		marked = marked || item != nil && strings.Contains(item.Rev, mark)
		onlyRemoved = onlyRemoved && (w.Op == table.Check || w.Op == table.Delete && item == nil)
		untouched = untouched || w.Op != table.Check && item != nil && item.Rev == w.IfRev
	}
	// Half of a commit must not be acknowledged, or the caller's next read could miss it.
	if marked && untouched {
		tx.Torn()
	}
	// Nor is an index taken or given up before an event has been seen there.
	if taken != nil {
		if head := tx.Head(taken.ref); head.Exists() && head.Next > taken.index && tx.EventAt(taken.ref, taken.index) == nil {
			tx.Torn()
		}
	}
	return marked || onlyRemoved
}

// rulesOut reports whether a commit whose mark is nowhere has not been applied,
// and never will be. A later write can replace a mark, and an item that had to
// be absent can be absent again, so each takes proof.
func (tx *Tx) rulesOut(writes []table.Write) bool {
	var notYet, neverWill bool
	for _, w := range writes {
		rev := ""
		if item := tx.item(w.Item.Key); item != nil {
			rev = item.Rev
		}
		if ref, _ := refOf(w.Item.Key); w.Item.SK == skHead && w.IfRev != "" && rev != w.IfRev {
			if !strings.HasPrefix(rev, w.IfRev[:markLength]) || !tx.Head(ref).Exists() {
				return false // the erasure may have taken the marks
			}
		}
		untouched := w.IfRev != "" && rev == w.IfRev
		// These last as long as their room, and keep the mark of the commit that created them.
		uncreated := w.IfRev == "" && (slotOf(w.Item.SK) != 0 || strings.HasPrefix(w.Item.SK, skAssignment))
		notYet = notYet || w.Op != table.Check && (untouched || uncreated)
		ownRemoval := w.Op == table.Delete && rev == "" // perhaps, and the rest is not visible yet
		neverWill = neverWill || w.IfRev != "" && w.IfRev != table.AnyRev && rev != w.IfRev && !ownRemoval
	}
	return notYet && neverWill
}
