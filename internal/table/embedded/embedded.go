// Package embedded is the table engine of the local server. It keeps the table in a folder with
// Pebble, a log-structured store with checksums. It enforces DynamoDB's limits, and needs no other process.
//
// A commit that has been acknowledged is on disk, and a read without a [table.Pipeline] sees no other.
// A full disk or a damaged file gives a [table.Outage].
//
// commit.go accepts commits, flush.go writes them, and read.go and query.go read them. folder.go
// describes the files, and layout.go the keys. disk.go stands between Pebble and a disk that fails.
package embedded

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/threadroom/threadroom/internal/table"
)

var errClosed = errors.New("table: it has been closed")

// Options configure Open.
type Options struct {
	// NoSync skips fsync. A power cut can then damage the folder, so use it only in tests.
	NoSync bool
	// Log gets the progress of a migration, and the errors of background work. The default discards them.
	Log *slog.Logger

	fs vfs.FS // for tests; the default is the real file system
}

// Table is a table.Table and a table.Scanner in a folder.
type Table struct {
	folder folder
	lock   io.Closer
	close  func() error

	// These are taken in this order, and before mu.
	compacting sync.Mutex   // is also held to close db
	backups    sync.RWMutex // is held for reading by each backup
	// inUse is held for reading by whoever uses db, and for writing to replace or close it.
	inUse    sync.RWMutex
	db       *pebble.DB // nil once it is closed
	readOnly bool       // until the disk has space to open db for writing; only the flusher changes it

	mu       sync.Mutex
	closing  bool
	open     *group           // the accepted commits that wait for the next flush, or nil
	flushing *group           // those that are being flushed, or nil
	stable   *pebble.Iterator // the table as it was before that flush
	flushes  uint64           // how many have succeeded, in all runs
	cache    cache

	wake      chan struct{} // tells the flusher that there is work
	flusher   sync.WaitGroup
	countFile *countFile

	// See versions.go.
	skipped      atomic.Int64
	droppedAt    time.Time
	droppedAfter uint64 // flushes
}

// Open opens the table in dir. It creates one if there is none, and migrates one that an earlier
// release stored. Only one Table at a time can have a folder open.
func Open(dir string, opts Options) (*Table, error) {
	f := newFolder(dir, opts)
	lock, err := f.lock()
	if err != nil {
		return nil, err
	}
	t := &Table{folder: f, lock: lock, cache: newCache(), wake: make(chan struct{}, 1)}
	if err := t.openDB(); err != nil {
		return nil, errors.Join(fmt.Errorf("open the data folder %s: %w", dir, err), t.closeDB())
	}
	t.flusher.Go(t.flushLoop)
	t.close = sync.OnceValue(t.shutdown)
	return t, nil
}

// openDB checks the folder before it writes to it, because Pebble would delete the files that a damaged manifest omits.
func (t *Table) openDB() (err error) {
	if err := t.folder.prepare(); err != nil {
		return err
	}
	if t.db, err = t.folder.openChecked(); err != nil {
		return err
	}
	t.readOnly = true
	if t.flushes, err = t.folder.checkCount(t.db); err != nil {
		return err
	}
	if err := t.makeWritable(); !diskFull(err) {
		return err
	}
	t.folder.log.Warn("the disk is full: the store can be read, and takes writes again once there is space", "folder", t.folder.dir)
	return nil
}

// makeWritable replaces the read-only db, if the disk has space for that.
func (t *Table) makeWritable() (err error) {
	if err := t.folder.disk.outage(); err != nil {
		return err
	}
	if err := t.folder.checkSpaceToOpen(); err != nil {
		return err
	}
	if t.countFile == nil {
		if t.countFile, err = t.folder.openCountFile(); err != nil {
			return writeFailed(err)
		}
	}
	if !t.backups.TryLock() {
		return &table.Outage{Notice: "the store takes no writes until its backup has ended", Cause: pebble.ErrReadOnly}
	}
	defer t.backups.Unlock()
	t.inUse.Lock()
	defer t.inUse.Unlock()
	err = t.db.Close()
	t.db = nil
	if err == nil {
		t.db, err = pebble.Open(t.folder.path(tableDir), t.folder.pebbleOptions())
	}
	if err != nil {
		return t.folder.disk.stop(err)
	}
	t.readOnly = false
	return nil
}

// Health returns a [table.Outage] if the table cannot be written, or has met a damaged file.
func (t *Table) Health(ctx context.Context) error {
	// A log that someone has removed can still be written, to no purpose. Pebble removes one only after it has begun the next.
	if log := t.folder.disk.log.Load(); log != nil && filepath.Dir(log.name) == t.folder.path(tableDir) {
		if _, err := t.folder.fs.Stat(log.name); errors.Is(err, fs.ErrNotExist) && log == t.folder.disk.log.Load() {
			return t.folder.disk.damaged(log.name, err)
		}
	}
	return t.change(ctx, func(*group) error { return nil })
}

// Close waits for the calls under way, does what [Table.Compact] does, and releases the folder.
func (t *Table) Close() error { return t.close() }

func (t *Table) shutdown() error {
	// Compacting needs space. If there is none, the next run does it.
	err := t.Compact(context.Background())
	if outage, ok := errors.AsType[*table.Outage](err); ok {
		t.folder.log.Warn("deleted text stays in the data folder until the next run", "error", outage)
		err = nil
	}
	t.mu.Lock()
	t.closing = true
	close(t.wake)
	t.mu.Unlock()
	return cmp.Or(t.folder.disk.unlessStuck(func() error {
		t.flusher.Wait()
		return t.closeDB()
	}), err)
}

func (t *Table) closeDB() (err error) {
	t.compacting.Lock()
	defer t.compacting.Unlock()
	t.inUse.Lock()
	defer t.inUse.Unlock()
	if t.db != nil {
		err, t.db = t.db.Close(), nil
	}
	return errors.Join(err, t.countFile.close(), t.lock.Close())
}
