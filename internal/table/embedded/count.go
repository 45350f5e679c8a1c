package embedded

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/threadroom/threadroom/internal/table"
)

// Pebble takes a damaged end of its log or manifest for a write that a crash cut short, and opens without it.
// To notice when that loses acknowledged commits, the flushes are counted twice: in Pebble, and in a file of their own.

// countFlush adds one to the count in Pebble. Each flush stores only its own 1, which Pebble adds up, so losing any flush lowers the count.
func countFlush(batch *pebble.Batch) error {
	return batch.Merge(flushesSpace.key(), binary.AppendUvarint(nil, 1), nil)
}

var summingMerger = &pebble.Merger{Name: "threadroom.sum", Merge: func(_, value []byte) (pebble.ValueMerger, error) {
	total := new(sum)
	return total, total.MergeNewer(value)
}}

// sum implements pebble.ValueMerger for varints.
type sum uint64

func (s *sum) MergeNewer(value []byte) error {
	n, _ := binary.Uvarint(value)
	*s += sum(n)
	return nil
}

func (s *sum) MergeOlder(value []byte) error { return s.MergeNewer(value) }

func (s *sum) Finish(bool) ([]byte, io.Closer, error) {
	return binary.AppendUvarint(nil, uint64(*s)), nil, nil
}

// countFile is the file with the other count. It is written after each flush, and never synced.
// After a power cut it can therefore be behind or unreadable, but never ahead.
type countFile struct{ file vfs.File }

func (f folder) openCountFile() (*countFile, error) {
	file, err := f.fs.OpenReadWrite(f.path(tableDir, countFileName), vfs.WriteCategoryUnspecified)
	if err != nil {
		return nil, err
	}
	return &countFile{file}, nil
}

func (r *countFile) write(flushes uint64) {
	_, _ = r.file.WriteAt(fmt.Appendf(nil, "%020d\n", flushes), 0) // a failure only leaves it behind
}

func (r *countFile) close() error {
	if r == nil {
		return nil
	}
	return r.file.Close()
}

// checkCount returns how many flushes db holds, or an error if more were acknowledged.
func (f folder) checkCount(db *pebble.DB) (flushes uint64, _ error) {
	value, closer, err := db.Get(flushesSpace.key())
	if err == nil {
		flushes, _ = binary.Uvarint(value)
		err = closer.Close()
	}
	if err != nil && !errors.Is(err, pebble.ErrNotFound) {
		return 0, f.disk.readFailed(err)
	}
	text, _ := f.readStart(tableDir, countFileName)
	acknowledged, _ := strconv.ParseUint(strings.TrimSpace(text), 10, 64) // 0 if the file is unreadable
	if acknowledged <= flushes {
		return flushes, nil
	}
	suspects, _ := f.files(logSuffix)
	if len(suspects) == 0 {
		suspects = []string{"a " + logSuffix + " file"}
	}
	return 0, &table.Outage{
		Notice: fmt.Sprintf("a file in %s is damaged or missing: %s. %s. To go on without the lost writes, copy the folder and then delete %s",
			tableDir, strings.Join(append(suspects, "the MANIFEST", countFileName), " or "), restoreAdvice, f.path(tableDir, countFileName)),
		Cause: fmt.Errorf("%d flushes were acknowledged, and %d are there", acknowledged, flushes),
	}
}
