package store

import (
	"errors"
	"fmt"
	"strings"

	"github.com/threadroom/threadroom/internal/domain"
	"github.com/threadroom/threadroom/internal/table"
)

// logPosition is an index in a room's log.
type logPosition struct {
	ref   domain.Ref
	index int64
}

// resolveLostCommit finds out whether a commit whose response was lost has been applied, by
// sending it again unchanged. Running the operation again without knowing could store a message twice.
func (tx *Tx) resolveLostCommit(token string, writes []table.Write, err error) error {
	tx.ctx = table.WithPipeline(tx.ctx, nil) // only what is on disk counts as proof
	for wait := (backoff{store: tx.store}); retryable(err) && wait.sleep(tx.ctx); {
		if err = tx.store.table.Commit(tx.ctx, token, writes); !errors.Is(err, table.ErrCondition) {
			continue
		}
		// If the engine does not remember the token, it also refuses a commit that it has applied. Look at the items.
		var applied, refused bool
		err = tx.store.begin(tx.ctx).try(func(probe *Tx) {
			applied = probe.wasApplied(token[:commitIDLength], writes, tx.appended)
			refused = !applied && probe.canNeverApply(writes)
		})
		switch {
		case refused:
			return table.ErrCondition
		case err == nil && !applied:
			return fmt.Errorf("%w: later writes hide whether a commit was applied", errUnavailable)
		}
	}
	if err != nil {
		return fmt.Errorf("%w: %w", errUnavailable, err)
	}
	return nil
}

// wasApplied reports whether an item carries the commit's id. A commit that
// only deletes leaves no id, and counts as applied if all of its items are gone.
func (tx *Tx) wasApplied(commitID string, writes []table.Write, appended *logPosition) bool {
	for _, w := range writes {
		tx.Prefetch(w.Item.Key)
	}
	if appended != nil {
		tx.prefetchIndex(appended.ref, appended.index)
	}
	someHasID, allDeleted, someUnchanged := false, true, false
	for _, w := range writes {
		item := tx.item(w.Item.Key)
		someHasID = someHasID || item != nil && strings.Contains(item.Rev, commitID)
		allDeleted = allDeleted && (w.Op == table.Check || w.Op == table.Delete && item == nil)
		someUnchanged = someUnchanged || w.Op != table.Check && item != nil && item.Rev == w.IfRev
	}
	// Wait until all of the commit is visible. Otherwise the caller's next read could miss what we acknowledged.
	tx.AbortAndRetryUnless(!someHasID || !someUnchanged)
	// If the head is past our index, wait for the event at that index. It shows whose commit won.
	if appended != nil {
		if head := tx.Head(appended.ref); head.Exists() && head.NextIndex > appended.index {
			tx.AbortAndRetryUnless(tx.EventAt(appended.ref, appended.index) != nil)
		}
	}
	return someHasID || allDeleted
}

// canNeverApply reports whether the items prove two things about a commit whose id
// is on none of them: it has not been applied, and it cannot be applied later.
// The missing id alone proves nothing, because a later write can have replaced it.
func (tx *Tx) canNeverApply(writes []table.Write) bool {
	var notApplied, conditionFails bool
	for _, w := range writes {
		rev := ""
		if item := tx.item(w.Item.Key); item != nil {
			rev = item.Rev
		}
		if ref, _ := refOf(w.Item.Key); w.Item.SK == skHead && w.IfRev != "" && rev != w.IfRev {
			if !strings.HasPrefix(rev, w.IfRev[:commitIDLength]) || !tx.Head(ref).Exists() {
				return false // the room was deleted, and its erasure may have removed the evidence
			}
		}
		unchanged := w.IfRev != "" && rev == w.IfRev
		// Events and solicitations last as long as their room, so one that we had created would still carry our id.
		notCreated := w.IfRev == "" && (slotOf(w.Item.SK) != 0 || strings.HasPrefix(w.Item.SK, skSolicitation))
		notApplied = notApplied || w.Op != table.Check && (unchanged || notCreated)

		maybeOurDelete := w.Op == table.Delete && rev == ""
		conditionFails = conditionFails || w.IfRev != "" && w.IfRev != table.AnyRev && rev != w.IfRev && !maybeOurDelete
	}
	return notApplied && conditionFails
}
