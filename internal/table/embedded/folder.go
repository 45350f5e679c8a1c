package embedded

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/threadroom/threadroom/internal/table"
)

// What a data folder holds.
const (
	// markerFile says which layout the folder has. The first release kept the whole table under this
	// name, so it refuses a later folder, and does not start an empty table beside it.
	markerFile    = "threadroom.db"
	tableDir      = "table"     // Pebble's files
	countFileName = "flushes"   // in tableDir
	buildDir      = "table.new" // tableDir, until it is complete
	restoringFile = "restoring" // keeps a folder whose restore was killed from passing for a new one
	lockFile      = "lock"
	scratchFile   = "scratch"

	markerStart   = "Threadroom keeps its data in the folder beside this file. Layout "
	layoutVersion = "2\n"
)

// folder is a data folder.
type folder struct {
	dir  string
	fs   vfs.FS // the file system itself, which returns the errors that disk would retry
	disk *disk
	log  *slog.Logger
}

func newFolder(dir string, opts Options) folder {
	fs := cmp.Or(opts.fs, vfs.Default)
	return folder{dir: dir, fs: fs, disk: newDisk(fs, opts.NoSync), log: cmp.Or(opts.Log, slog.New(slog.DiscardHandler))}
}

// Exists reports whether dir holds a table, or a part of one.
func Exists(dir string) bool { return newFolder(dir, Options{}).holdsTable() }

// Holds reports whether a path is in a data folder, or among its table's files.
func Holds(path string) bool {
	dir := filepath.Dir(path)
	if filepath.Base(dir) == tableDir {
		dir = filepath.Dir(dir)
	}
	return newFolder(dir, Options{}).has(markerFile)
}

func (f folder) holdsTable() bool { return f.has(markerFile) || f.has(tableDir) }

func (f folder) path(names ...string) string {
	return f.fs.PathJoin(append([]string{f.dir}, names...)...)
}

// has also reports true if it cannot tell, so that nothing is overwritten.
func (f folder) has(name string) bool {
	_, err := f.fs.Stat(f.path(name))
	return !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR)
}

// files lists Pebble's files whose names have a suffix.
func (f folder) files(suffix string) ([]string, error) {
	names, err := f.fs.List(f.path(tableDir))
	return slices.DeleteFunc(names, func(name string) bool { return !strings.HasSuffix(name, suffix) }), err
}

// startBytes is more than a marker has.
const startBytes = 256

// readStart returns up to startBytes of a file.
func (f folder) readStart(names ...string) (string, error) {
	file, err := f.fs.Open(f.path(names...))
	if err != nil {
		return "", err
	}
	text, err := io.ReadAll(io.LimitReader(file, startBytes))
	return string(text), errors.Join(err, file.Close())
}

// lock creates the folder if need be, and keeps other processes out of it.
func (f folder) lock() (io.Closer, error) {
	if err := f.fs.MkdirAll(f.dir, 0o700); err != nil {
		return nil, fmt.Errorf("create the data folder %s: %w", f.dir, err)
	}
	lock, err := f.fs.Lock(f.path(lockFile))
	if _, cannotCreate := errors.AsType[*fs.PathError](err); cannotCreate {
		return nil, fmt.Errorf("open the data folder %s: %w", f.dir, err)
	}
	if err != nil {
		return nil, f.inUse(err)
	}
	return lock, nil
}

func (f folder) inUse(cause error) error {
	return fmt.Errorf("the data folder %s is in use by another process: stop that one, or choose another folder (%w)", f.dir, cause)
}

// prepare brings the folder to the current layout. It never takes a folder with missing parts for a new one.
func (f folder) prepare() error {
	if !f.holdsTable() && f.has(restoringFile) {
		return fmt.Errorf("a restore into it did not finish: run `threadroom restore` again, or delete %s to start empty", f.path(restoringFile))
	}
	if !f.holdsTable() {
		return f.build(func(*loader) error { return nil })
	}
	marker, err := f.readStart(markerFile)
	version, isMarker := strings.CutPrefix(marker, markerStart)
	switch {
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		return err
	case isMarker && version != layoutVersion && anyVersion.MatchString(version):
		return fmt.Errorf("%s says that it has layout %s, which this release cannot read: use a newer release", markerFile, strings.TrimSpace(version))
	case isMarker && version == layoutVersion && f.has(tableDir):
		return nil
	case isMarker && version == layoutVersion && f.has(buildDir):
		return f.rename(buildDir, tableDir) // the last step of build
	case isMarker && version == layoutVersion:
		return f.disk.damaged(f.path(tableDir), fs.ErrNotExist)
	case f.has(tableDir) && len(marker) == startBytes:
		return &table.Outage{
			Notice: fmt.Sprintf("%s is a data file of the first release, and the folder %s beside it holds other data. "+
				"To go on with that file, move the folder away", markerFile, tableDir),
			Cause: fs.ErrExist,
		}
	case f.has(tableDir):
		return &table.Outage{
			Notice: fmt.Sprintf("the data file %s is damaged or missing. %s, or make it a file with the one line %q",
				markerFile, restoreAdvice, strings.TrimSpace(markerStart+layoutVersion)),
			Cause: fmt.Errorf("%s does not describe the folder beside it", f.path(markerFile)),
		}
	}
	return f.migrate()
}

var anyVersion = regexp.MustCompile(`^\d+\n$`)

// writeScratch writes some copies of data to scratchFile, durably.
func (f folder) writeScratch(data []byte, copies int) error {
	file, err := f.fs.Create(f.path(scratchFile), vfs.WriteCategoryUnspecified)
	if err != nil {
		return writeFailed(err)
	}
	for ; copies > 0 && err == nil; copies-- {
		_, err = file.Write(data)
	}
	if err == nil && !f.disk.noSync {
		err = file.Sync()
	}
	if err = errors.Join(err, file.Close()); err != nil {
		return writeFailed(err)
	}
	return nil
}

// checkSpaceToOpen tries whether the disk can take what Pebble writes when it opens: at most a copy of its logs, and some small files.
func (f folder) checkSpaceToOpen() error {
	logs, err := f.files(logSuffix)
	size := int64(len(zeros))
	for _, name := range logs {
		if info, err := f.fs.Stat(f.path(tableDir, name)); err == nil {
			size += info.Size()
		}
	}
	err = cmp.Or(err, f.writeScratch(zeros[:], int(size)/len(zeros)))
	_ = f.fs.Remove(f.path(scratchFile)) // the next attempt overwrites it
	if diskFull(err) {
		return &table.Outage{Notice: fmt.Sprintf("the server's disk is full: free at least %d MB, then retry", size/1e6+1), Cause: err}
	}
	return err
}

// rename is durable.
func (f folder) rename(from, to string) error {
	if err := f.fs.Rename(f.path(from), f.path(to)); err != nil {
		return err
	}
	return f.syncDir(f.dir)
}

func (f folder) syncDir(path string) error {
	dir, err := f.fs.OpenDir(path)
	if f.disk.noSync && err == nil {
		return dir.Close()
	}
	if errors.Is(err, fs.ErrPermission) { // a parent that may be entered but not listed
		return nil
	}
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}
