package embedded

import (
	"archive/zip"
	"bufio"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/threadroom/threadroom/internal/table"
)

// A backup is a zip archive. This entry of it lists each item's key and value as layout.go encodes
// them, each after its length as a varint. It holds nothing that was deleted, and no index.
const backupItems = "items-1"

// Backup writes the table as it is at one moment. The table can be used meanwhile.
// After an error, what has been written is no valid archive.
func (t *Table) Backup(ctx context.Context, w io.Writer) error {
	t.backups.RLock()
	defer t.backups.RUnlock()
	archive := zip.NewWriter(w)
	entry, err := archive.CreateHeader(&zip.FileHeader{Name: backupItems, Method: zip.Deflate, Modified: time.Now()})
	if err != nil {
		return err
	}
	low, high := itemSpace.bounds()
	err = t.view(low, high, func(v view) (err error) {
		var record []byte
		for v.First(); v.Valid() && err == nil; v.Next() {
			record = appendField(appendField(record[:0], v.Key()[spaceSize:]), v.Value())
			if err = ctx.Err(); err == nil {
				_, err = entry.Write(record)
			}
		}
		return err
	})
	if err != nil {
		return err
	}
	return archive.Close()
}

func appendField(b, field []byte) []byte {
	return append(binary.AppendUvarint(b, uint64(len(field))), field...)
}

// CheckBackup reads a backup to its end, and returns how many items it holds.
func CheckBackup(ctx context.Context, path string) (items int, err error) {
	return readBackup(ctx, path, func(_, _ []byte) error { return nil })
}

// Restore makes a data folder from a backup, and returns how many items it holds. It refuses a folder that has a table.
func Restore(ctx context.Context, path, dir string, opts Options) (items int, err error) {
	f := newFolder(dir, opts)
	lock, err := f.lock()
	if err != nil {
		return 0, err
	}
	defer lock.Close() //nolint:errcheck // the file is empty
	if f.holdsTable() {
		return 0, fmt.Errorf("the data folder %s already holds a store: restore into a new folder", dir)
	}
	if err := f.writeScratch(nil, 0); err != nil {
		return 0, err
	}
	if err := f.rename(scratchFile, restoringFile); err != nil {
		return 0, err
	}
	var count int
	err = f.build(func(l *loader) (err error) {
		count, err = readBackup(ctx, path, l.add)
		return err
	})
	if err != nil {
		return 0, err
	}
	return count, f.fs.Remove(f.path(restoringFile))
}

func readBackup(ctx context.Context, path string, visit func(key, value []byte) error) (items int, err error) {
	archive, err := zip.OpenReader(path)
	if errors.Is(err, zip.ErrFormat) {
		return 0, badBackup(path, err)
	}
	if err != nil {
		return 0, err
	}
	defer archive.Close() //nolint:errcheck // it was only read
	entry, err := archive.Open(backupItems)
	if err != nil {
		return 0, fmt.Errorf("%s is not a Threadroom backup, or is from a newer release", path)
	}
	for in := bufio.NewReader(entry); ctx.Err() == nil; items++ {
		if _, err := in.Peek(1); errors.Is(err, io.EOF) { // zip has compared the checksum by now
			return items, nil
		} else if err != nil {
			return 0, badBackup(path, err)
		}
		key, keyErr := readField(in)
		value, err := readField(in)
		if err = errors.Join(keyErr, err); err == nil {
			err = visit(key, value)
		}
		if err != nil {
			return 0, badBackup(path, err)
		}
	}
	return 0, ctx.Err()
}

func readField(in *bufio.Reader) ([]byte, error) {
	size, err := binary.ReadUvarint(in)
	if err != nil || size > table.MaxCommitSize {
		return nil, errEncoding
	}
	field := make([]byte, size)
	_, err = io.ReadFull(in, field)
	return field, err
}

func badBackup(path string, cause error) error {
	return fmt.Errorf("%s is damaged, incomplete or not a Threadroom backup: use another (%w)", path, cause)
}
