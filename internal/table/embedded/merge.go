package embedded

import (
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// Pebble merges files by writing new ones beside the old. If that fills the disk, waiting for space would keep it
// full. So a merge does get its error, on which Pebble removes what it wrote, and commits go on.

const (
	mergeCategory vfs.DiskWriteCategory = "pebble-compaction"
	// mergePause is how long merges fail at once after one has failed. Pebble would try again without a pause.
	mergePause = 30 * time.Second
)

type mergeFailure struct {
	err error
	at  time.Time
}

// mergedFile is a file that a merge writes.
type mergedFile struct{ *file }

func (d *disk) createMerged(name string) (vfs.File, error) {
	if last := d.mergeFailed.Load(); last != nil && time.Since(last.at) < mergePause {
		time.Sleep(5 * retryInterval)
		if d.mergeFailed.Load() != nil {
			return nil, last.err
		}
	}
	f, err := d.FS.Create(name, mergeCategory)
	if err != nil {
		return nil, d.failMerge(err)
	}
	return mergedFile{&file{File: f, disk: d}}, nil
}

func (f mergedFile) Write(p []byte) (int, error) {
	n, err := f.File.Write(p)
	if err != nil {
		return n, f.disk.failMerge(err)
	}
	return n, nil
}

func (d *disk) failMerge(cause error) error {
	outage := writeFailed(cause)
	if diskFull(cause) {
		outage.Notice = "the server's disk has too little space to rewrite the data files: free up to the data folder's size, then retry"
	}
	d.mergeFailed.Store(&mergeFailure{outage, time.Now()})
	return outage
}
