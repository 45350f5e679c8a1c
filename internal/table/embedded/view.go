package embedded

import (
	"github.com/cockroachdb/pebble/v2"
)

// view is the table as it was after a number of flushes.
type view struct {
	*pebble.Iterator
	flushes uint64
}

// view calls read with the flushed keys from low up to high. A nil bound is open.
func (t *Table) view(low, high []byte, read func(view) error) error {
	t.inUse.RLock()
	defer t.inUse.RUnlock()
	v, err := t.newView(&pebble.IterOptions{LowerBound: low, UpperBound: high})
	if err != nil {
		return err
	}
	err = read(v)
	if failure := v.Close(); failure != nil { // an iterator stops at its first error, and Close returns it
		return t.folder.disk.readFailed(failure)
	}
	return err
}

func (t *Table) newView(bounds *pebble.IterOptions) (v view, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	switch v.flushes = t.flushes; {
	case t.db == nil:
		err = errClosed
	case t.stable != nil:
		v.Iterator, err = t.stable.Clone(pebble.CloneOptions{IterOptions: bounds})
	default:
		v.Iterator, err = t.db.NewIter(bounds)
	}
	return v, err
}
