package embedded

import (
	"sync"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// file is a file that Pebble writes. See [disk] for what it does about failures.
type file struct {
	vfs.File
	disk *disk
}

func (f *file) Write(p []byte) (written int, _ error) {
	f.disk.retry(func() error {
		n, err := f.File.Write(p[written:])
		written += max(n, 0)
		return err
	})
	return written, nil
}

func (f *file) Sync() error { return f.sync(f.File.Sync) }

func (f *file) SyncData() error { return f.sync(f.File.SyncData) }

// SyncTo only asks for a head start on a later sync, and Preallocate for space. Both may do nothing.
func (*file) SyncTo(int64) (fullSync bool, err error) { return false, nil }

func (*file) Preallocate(_, _ int64) error { return nil }

func (f *file) sync(sync func() error) error {
	if f.disk.noSync {
		return nil
	}
	if err := sync(); err != nil {
		_ = f.disk.stop(err)
		select {}
	}
	return nil
}

// logFile is Pebble's write-ahead log, with zeros written ahead of its end. That finds a full disk
// while a commit can still be refused. It also makes a sync faster, because the file's size stays the same.
type logFile struct {
	*file
	name string

	mu       sync.Mutex
	written  int64
	reserved int64 // the end of the zeros
	short    bool  // the last attempt to add zeros failed
	closed   bool
}

var zeros [128 << 10]byte

func (l *logFile) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.written += int64(len(p))
	return l.file.Write(p)
}

func (l *logFile) Close() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.closed = true
	return l.file.Close()
}

// reserve makes sure that the log has space for a batch.
func (d *disk) reserve(batchBytes int) error {
	if err := d.outage(); err != nil {
		return err
	}
	l := d.log.Load()
	l.mu.Lock()
	defer l.mu.Unlock()
	// Pebble adds a header for each 32 KB, and a trailer when it closes the log.
	needed := l.written + int64(batchBytes+batchBytes/1000+1000)
	for l.reserved = max(l.reserved, l.written); !l.closed && (l.reserved < needed || l.short); l.reserved += int64(len(zeros)) {
		_, err := l.WriteAt(zeros[:], l.reserved)
		if l.short = err != nil; l.short {
			return writeFailed(err)
		}
	}
	return nil
}
