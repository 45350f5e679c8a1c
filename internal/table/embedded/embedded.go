// Package embedded is the table engine of the local server: one bbolt file,
// with DynamoDB's limits and no process to run beside it.
//
// A commit that has been acknowledged is on disk. Commits that arrive while the
// disk is busy share the next flush. The engine starts no goroutine and reads no
// clock, so it also runs under simulated time.
package embedded

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	bolt "go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"
)

const fileName = "threadroom.db"

// Options are the choices of Open.
type Options struct {
	// NoSync skips the flush to disk. A power cut can then ruin the file, so it
	// is for tests only.
	NoSync bool
}

// Table is a table.Table and a table.Scanner in a folder.
type Table struct {
	dir string
	db  *bolt.DB

	mu      sync.Mutex
	pending *group // the commits that wait for the writer, if any

	writer  sync.Mutex            // held while a group is written
	stopped atomic.Pointer[error] // set once the file's state is in doubt
}

// Exists reports whether dir holds a table.
func Exists(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, fileName))
	return err == nil
}

// Open opens the table in dir, and creates both if need be. Only one Table at a
// time can have a folder open.
func Open(dir string, opts Options) (*Table, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("create the data folder %s: %w", dir, err)
	}
	db, err := bolt.Open(filepath.Join(dir, fileName), 0o600, &bolt.Options{
		Timeout:      time.Nanosecond, // one try for the lock; zero would wait for ever
		NoSync:       opts.NoSync,
		NoGrowSync:   opts.NoSync,
		NoStatistics: true,
		FreelistType: bolt.FreelistMapType,
		// The list of free pages is long after a large erasure, and every commit
		// would write all of it. Close saves it instead; after a crash bbolt
		// rebuilds it from the tree.
		NoFreelistSync: true,
	})
	if errors.Is(err, bolterrors.ErrTimeout) {
		return nil, fmt.Errorf("the data folder %s is in use by another process: stop that one, or choose another folder", dir)
	}
	if err != nil {
		return nil, fmt.Errorf("open %s in the data folder %s: %w", fileName, dir, err)
	}
	t := &Table{dir: dir, db: db}
	if err := t.prepare(); err != nil {
		return nil, errors.Join(fmt.Errorf("open %s in the data folder %s: %w", fileName, dir, err), db.Close())
	}
	return t, nil
}

// prepare lays out a new file, or checks the version of an old one. The latter
// writes nothing, so that a table on a full disk can still be read.
func (t *Table) prepare() error {
	created := false
	err := t.update(func(tx *bolt.Tx) (bool, error) {
		if name, _ := tx.Cursor().First(); name != nil {
			return false, checkLayout(tx)
		}
		created = true
		return true, createLayout(tx)
	})
	if created && err == nil && !t.db.NoSync {
		syncFolder(t.dir)
		syncFolder(filepath.Dir(t.dir))
	}
	return err
}

// syncFolder makes the names in a folder survive a power cut, where the system
// can do so. Windows and some network file systems cannot.
func syncFolder(dir string) {
	if f, err := os.Open(filepath.Clean(dir)); err == nil {
		_ = f.Sync()
		_ = f.Close()
	}
}

// Close waits for the calls under way, and releases the folder.
func (t *Table) Close() error {
	t.writer.Lock()
	defer t.writer.Unlock()
	if t.stopped.Load() == nil {
		// Saving the free list only spares the next run some work, so it may fail.
		t.db.NoFreelistSync = false
		_ = t.db.Update(func(*bolt.Tx) error { return nil })
	}
	return t.db.Close()
}
