package embedded

import (
	"context"
	"errors"

	"github.com/cockroachdb/pebble/v2"
)

// build makes a table of what fill loads. The folder's old content is untouched until the marker
// replaces it, and from then on the new table is complete. So a kill at any point loses nothing.
func (f folder) build(fill func(*loader) error) error {
	err := errors.Join(f.fs.RemoveAll(f.path(buildDir)), f.fs.MkdirAll(f.path(buildDir), 0o700))
	if err == nil {
		err = f.disk.unlessStuck(func() error { return f.load(fill) })
	}
	if err == nil {
		err = f.writeScratch([]byte(markerStart+layoutVersion), 1)
	}
	if err != nil {
		_ = f.fs.RemoveAll(f.path(buildDir)) // the next build would remove it too
		return err
	}
	if err := errors.Join(f.syncDir(f.fs.PathDir(f.dir)), f.syncDir(f.dir)); err != nil {
		return err
	}
	if err := f.rename(scratchFile, markerFile); err != nil {
		return err
	}
	return f.rename(buildDir, tableDir)
}

// loader adds items to a new table.
type loader struct {
	db    *pebble.DB
	batch *pebble.Batch
}

func (f folder) load(fill func(*loader) error) error {
	opts := f.pebbleOptions()
	opts.ErrorIfNotExists, opts.DisableWAL = false, true
	db, err := pebble.Open(f.path(buildDir), opts)
	if err != nil {
		return err
	}
	l := &loader{db: db, batch: db.NewBatch()}
	if err = fill(l); err == nil && !l.batch.Empty() {
		err = errors.Join(l.batch.Commit(pebble.NoSync), db.Flush(), db.Compact(context.Background(), []byte{0}, []byte{afterAll}, false))
	}
	return errors.Join(err, db.Close())
}

// add stores an item, given its key without the space, and makes its index entries.
func (l *loader) add(encodedKey, value []byte) error {
	key, err := decodeItemKey(encodedKey)
	if err != nil || len(value) == 0 {
		return errEncoding
	}
	if l.batch.Len() > 1<<20 {
		if err := l.batch.Commit(pebble.NoSync); err != nil {
			return err
		}
		l.batch.Reset()
	}
	return replace(l.batch, key, nil, value)
}
