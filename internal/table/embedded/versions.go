package embedded

import "time"

// maxSkipped is about as many old versions as reads can skip in the time that dropping them takes.
const maxSkipped = 20_000

// noteSkipped counts the old versions of items that a query had to step over, such as those of a root with many new replies.
func (t *Table) noteSkipped(versions int64) {
	if versions > 0 && t.skipped.Add(versions) >= maxSkipped {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.wakeFlusher()
	}
}

// dropOldVersions has Pebble move its recent writes from memory to a file, which keeps only the latest version of each key.
// It does so once a second at most, because each file has to be merged later.
func (t *Table) dropOldVersions() {
	t.skipped.Store(0)
	if !t.readOnly && time.Since(t.droppedAt) > time.Second && t.flushes != t.droppedAfter && t.folder.disk.reserve(0) == nil {
		t.droppedAt, t.droppedAfter = time.Now(), t.flushes
		_, _ = t.db.AsyncFlush() // a failure only leaves reads slower
	}
}
