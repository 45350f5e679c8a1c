// Package embedded is the table engine of the local server. It keeps the table in one bbolt file,
// enforces DynamoDB's limits, and needs no separate process.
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

// Options configure Open.
type Options struct {
	// NoSync skips fsync. A power cut can then corrupt the file, so use it only in tests.
	NoSync bool
}

// Table is a table.Table and a table.Scanner in a folder.
type Table struct {
	dir string
	db  *bolt.DB

	mu      sync.Mutex
	pending *group // the commits waiting for the writer lock, or nil

	writer  sync.Mutex            // held while a group is written
	stopped atomic.Pointer[error] // set after a failed write leaves the file's state unknown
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
		Timeout:      time.Nanosecond, // try the file lock once; zero would wait forever
		NoSync:       opts.NoSync,
		NoGrowSync:   opts.NoSync,
		NoStatistics: true,
		FreelistType: bolt.FreelistMapType,
		// The freelist is long after a large deletion, and every commit would write all of it. Close saves it
		// instead, and after a crash bbolt rebuilds it from the tree.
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

// prepare creates the buckets of a new file, or checks the layout of an existing one. The check writes
// nothing, so that a table on a full disk can still be read.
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

// syncFolder syncs a directory, so that its entries survive a power cut. It ignores errors, because
// Windows and some network file systems do not support this.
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
		// Saving the freelist only speeds up the next Open, so an error is ignored.
		t.db.NoFreelistSync = false
		_ = t.db.Update(func(*bolt.Tx) error { return nil })
	}
	return t.db.Close()
}
