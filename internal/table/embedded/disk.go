package embedded

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/threadroom/threadroom/internal/table"
)

const (
	retryInterval = 100 * time.Millisecond
	restoreAdvice = "Restore a backup with `threadroom restore`"
)

// disk is the file system that Pebble gets. Pebble ends the process when it cannot write its log or
// its manifest, so it is never told of a failure:
//
//   - A create, rename or write that fails is retried until it succeeds. Meanwhile commits are refused. For the exception, see merge.go.
//   - A sync that fails never returns, because a later one that succeeds would prove nothing.
//     Commits are refused until a restart.
type disk struct {
	vfs.FS
	noSync bool

	stopped context.Context // ends, with the cause, when the disk has failed for good
	cancel  context.CancelCauseFunc

	log         atomic.Pointer[logFile] // the one that Pebble is writing
	lastOpened  atomic.Pointer[string]
	mergeFailed atomic.Pointer[mergeFailure]
	damage      atomic.Pointer[table.Outage]

	mu       sync.Mutex
	retrying []*table.Outage // one for each call that is being retried
}

func newDisk(fs vfs.FS, noSync bool) *disk {
	d := &disk{FS: fs, noSync: noSync}
	d.stopped, d.cancel = context.WithCancelCause(context.Background())
	return d
}

// outage returns the reason why commits are refused, or nil.
func (d *disk) outage() error {
	if damage := d.damage.Load(); damage != nil {
		return damage
	}
	return d.stuck()
}

// stuck returns the reason why a call by Pebble is not returning, or nil.
func (d *disk) stuck() error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if len(d.retrying) > 0 {
		return d.retrying[0]
	}
	return context.Cause(d.stopped)
}

// unlessStuck waits for a job that writes through Pebble. If the disk fails, it returns and leaves the job waiting.
func (d *disk) unlessStuck(job func() error) error {
	result := make(chan error, 1)
	go func() { result <- job() }()
	for ticks := time.Tick(retryInterval); ; {
		select {
		case err := <-result:
			return err
		case <-ticks:
			if err := d.stuck(); err != nil {
				return err
			}
		}
	}
}

// retry calls write until it succeeds.
func (d *disk) retry(write func() error) {
	err := write()
	if err == nil {
		return
	}
	outage := writeFailed(err)
	d.mu.Lock()
	d.retrying = append(d.retrying, outage)
	d.mu.Unlock()
	for ; err != nil; err = write() {
		time.Sleep(retryInterval)
	}
	d.mu.Lock()
	d.retrying = slices.DeleteFunc(d.retrying, func(o *table.Outage) bool { return o == outage })
	d.mu.Unlock()
}

// stop refuses all commits from now on.
func (d *disk) stop(cause error) error {
	d.cancel(&table.Outage{Notice: "the store has stopped after a failed write: check the server's disk, then restart it", Cause: cause})
	return context.Cause(d.stopped)
}

func diskFull(err error) bool {
	return slices.ContainsFunc(fullErrnos, func(errno syscall.Errno) bool { return errors.Is(err, errno) })
}

func writeFailed(cause error) *table.Outage {
	if diskFull(cause) {
		return &table.Outage{Notice: "the server's disk is full: free some space, then retry", Cause: cause}
	}
	return &table.Outage{Notice: "the server cannot write to its data folder: its log says why", Cause: cause}
}

// readFailed returns the error for a read that Pebble could not make.
func (d *disk) readFailed(err error) error {
	if info := pebble.ExtractDataCorruptionInfo(err); info != nil {
		return d.damaged(info.Path, info.Details)
	}
	if pebble.IsCorruptionError(err) || errors.Is(err, syscall.EIO) || errors.Is(err, io.EOF) {
		return d.damaged(tableDir, err)
	}
	return &table.Outage{Notice: "the server cannot read its data folder: its log says why", Cause: err}
}

// damaged refuses all commits from now on, because restoring a backup would lose them.
func (d *disk) damaged(path string, cause error) *table.Outage {
	what := "the data file " + filepath.Base(path)
	if filepath.Base(path) == tableDir {
		what = "a file in the folder " + tableDir
	}
	outage := &table.Outage{
		Notice: fmt.Sprintf("%s is damaged or missing. %s", what, restoreAdvice),
		Cause:  fmt.Errorf("%s: %w", path, cause),
	}
	d.damage.CompareAndSwap(nil, outage)
	return outage
}

// Open implements vfs.FS.
func (d *disk) Open(name string, opts ...vfs.OpenOption) (vfs.File, error) {
	d.lastOpened.Store(&name)
	return d.FS.Open(name, opts...)
}

// Create implements vfs.FS.
func (d *disk) Create(name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	if category == mergeCategory {
		return d.createMerged(name)
	}
	f := &file{disk: d}
	d.retry(func() (err error) {
		f.File, err = d.FS.Create(name, category)
		return err
	})
	if !strings.HasSuffix(name, logSuffix) {
		return f, nil
	}
	log := &logFile{file: f, name: name}
	d.log.Store(log)
	return log, nil
}

// Rename implements vfs.FS.
func (d *disk) Rename(from, to string) error {
	d.retry(func() error { return d.FS.Rename(from, to) })
	return nil
}

// Remove implements vfs.FS. Pebble tries once, so this goes on trying in the background. On Windows, a virus scanner can hold a file.
func (d *disk) Remove(name string) error {
	err := d.FS.Remove(name)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		time.AfterFunc(10*retryInterval, func() { _ = d.Remove(name) })
	}
	return err
}

// OpenDir implements vfs.FS.
func (d *disk) OpenDir(name string) (vfs.File, error) {
	dir, err := d.FS.OpenDir(name)
	if err != nil {
		return nil, err
	}
	return &file{File: dir, disk: d}, nil
}
