package embedded

import (
	"bytes"
	"errors"
	"fmt"
	"time"

	bolt "go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"

	"github.com/threadroom/threadroom/internal/table"
)

// Layout 1 is the first release's: one bbolt file, without checksums. It has a bucket for each
// space, with the same keys and values, and a bucket "meta" whose key "version" is "1".
const (
	oldItemsBucket  = "items"
	oldExpiryBucket = "expiry"
	oldStreamBucket = "stream"
)

// migrate replaces a file of layout 1 with a table of the current layout.
func (f folder) migrate() error {
	path := f.path(markerFile)
	if info, err := f.fs.Stat(path); err == nil && info.Size() == 0 {
		return f.oldFileDamaged(errors.New("it is empty"))
	}
	var db *bolt.DB
	err := f.readOldFile(func() (err error) {
		// The timeout tries the file's lock once. Zero would wait forever.
		db, err = bolt.Open(path, 0o600, &bolt.Options{ReadOnly: true, Timeout: time.Nanosecond})
		return err
	})
	if err != nil {
		return err
	}
	// The file stays locked until it has been replaced, or the first release could start and write to it.
	err = f.build(func(l *loader) error {
		if !canReplaceOpenFile {
			defer db.Close() //nolint:errcheck // it was only read
		}
		return f.readOldFile(func() error { return f.copyOldFile(db, l) })
	})
	if f.disk.stuck() == nil { // otherwise the copy is still waiting, and Close would wait for it
		_ = db.Close()
	}
	return err
}

// readOldFile calls read, and says what its failure means.
func (f folder) readOldFile(read func() error) error {
	switch err := recovering(read); {
	case errors.Is(err, bolterrors.ErrTimeout):
		return f.inUse(err)
	case err == nil, notTheFilesFault(err):
		return err
	default:
		return f.oldFileDamaged(err)
	}
}

func (f folder) oldFileDamaged(cause error) error {
	return &table.Outage{
		Notice: fmt.Sprintf("the data file %s is damaged, or is not Threadroom's. It has not been changed: put a copy of it back, or choose another folder", markerFile),
		Cause:  fmt.Errorf("%s: %w", f.path(markerFile), cause),
	}
}

func (f folder) copyOldFile(db *bolt.DB, l *loader) error {
	return db.View(func(tx *bolt.Tx) error {
		if meta := tx.Bucket([]byte("meta")); meta == nil || string(meta.Get([]byte("version"))) != "1" {
			return errors.New("it does not say that it has layout 1")
		}
		f.log.Info("migrating the data folder to the current layout", "folder", f.dir, "megabytes", tx.Size()>>20)
		if err := copyOldItems(tx, l); err != nil {
			return err
		}
		return eachOld(tx, oldStreamBucket, func(k, _ []byte) error { return l.batch.Set(append(streamSpace.key(), k...), nil, nil) })
	})
}

// copyOldItems also compares the items with the old indexes. Without checksums, that is the only way to notice lost pages.
func copyOldItems(tx *bolt.Tx, l *loader) error {
	entries := map[string]int{oldExpiryBucket: 0}
	for _, index := range table.Indexes {
		entries[string(index)] = 0
	}
	err := eachOld(tx, oldItemsBucket, func(k, v []byte) error {
		var item table.Item
		if err := decodeFields(&item, v); err != nil {
			return err
		}
		for _, index := range table.Indexes {
			if item.In(index) != (table.IndexKey{}) {
				entries[string(index)]++
			}
		}
		if item.Expires > 0 {
			entries[oldExpiryBucket]++
		}
		return l.add(k, v)
	})
	for bucket, expected := range entries {
		found := 0
		if err == nil {
			err = eachOld(tx, bucket, func(_, _ []byte) error { found++; return nil })
		}
		if err == nil && found > expected { // with fewer, only the index has lost entries, and it is rebuilt
			err = fmt.Errorf("its index %q lists %d items, and %d are there", bucket, found, expected)
		}
	}
	return err
}

// eachOld visits a bucket. Keys that are out of order mean that a page is damaged.
func eachOld(tx *bolt.Tx, name string, visit func(k, v []byte) error) error {
	bucket := tx.Bucket([]byte(name))
	if bucket == nil {
		return fmt.Errorf("it lacks the bucket %q", name)
	}
	var last []byte
	return bucket.ForEach(func(k, v []byte) error {
		if bytes.Compare(k, last) <= 0 || len(k) > bolt.MaxKeySize || len(v) > table.MaxCommitSize {
			return fmt.Errorf("a page of the bucket %q makes no sense", name)
		}
		last = k
		return visit(k, v)
	})
}
