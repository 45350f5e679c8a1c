package embedded

import (
	"bytes"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/threadroom/threadroom/internal/table"
)

// spoilings returns a file in several damaged states. Nil stands for a missing file.
func spoilings(data []byte, flips int) map[string][]byte {
	spoiled := map[string][]byte{"missing": nil, "empty": {}}
	used := len(bytes.TrimRight(data, "\x00"))
	if used == 0 {
		return spoiled
	}
	spoiled["cut in half"], spoiled["zeroed"] = data[:used/2], make([]byte, len(data))
	for i := range flips {
		at := (used - 1) * i / (flips - 1)
		flipped := bytes.Clone(data)
		flipped[at] ^= 0x04
		spoiled[fmt.Sprint("a changed byte at ", at)] = flipped
	}
	return spoiled
}

func TestDamageIsNamedAndNeverServed(t *testing.T) {
	dir := t.TempDir()
	tbl := open(t, dir)
	for i := range 30 {
		commitNow(t, tbl, counted(fmt.Sprint(i), 500)...)
		if i%10 == 5 {
			require.NoError(t, tbl.db.Flush())
		}
	}
	want, killed := allItems(t, tbl), readFolder(t, dir)
	require.NoError(t, tbl.Close())
	flips := 25
	if testing.Short() {
		flips = 3
	}
	refusals := 0
	for state, files := range map[string]map[string][]byte{"killed": killed, "stopped": readFolder(t, dir)} {
		for name, data := range files {
			for how, spoiled := range spoilings(data, flips) {
				what, damaged := fmt.Sprintf("%s, %s: %s", state, name, how), maps.Clone(files)
				if damaged[name] = spoiled; spoiled == nil {
					delete(damaged, name)
				}
				got, err := readWhole(t, writeFolder(t, damaged))
				if err == nil {
					require.Equal(t, want, got, what)
					continue
				}
				refusals++
				require.ErrorContains(t, err, "threadroom restore", what)
				if spoiled != nil || path.Ext(name) == tableSuffix {
					require.ErrorContains(t, err, strings.TrimRight(path.Base(name), "-0123456789"), what)
				}
			}
		}
	}
	require.Greater(t, refusals, 30)
}

func readWhole(t *testing.T, dir string) ([]table.Item, error) {
	tbl, err := Open(dir, Options{NoSync: true})
	if err != nil {
		return nil, err
	}
	defer func() { require.NoError(t, tbl.Close()) }()
	if err := tbl.CheckFiles(t.Context()); err != nil {
		require.Error(t, tbl.Health(t.Context()))
		require.Error(t, tbl.Commit(t.Context(), "", []table.Write{put("new", "")}), "a restore would lose it")
		return nil, err
	}
	return scan(t, tbl)
}

func TestLostWritesCanBeGivenUp(t *testing.T) {
	dir := t.TempDir()
	tbl := open(t, dir)
	commitNow(t, tbl, put("kept", ""))
	require.NoError(t, tbl.db.Flush())
	commitNow(t, tbl, put("lost", ""))
	require.NoError(t, tbl.Close())
	files := readFolder(t, dir)
	maps.DeleteFunc(files, func(name string, _ []byte) bool { return strings.HasSuffix(name, logSuffix) })

	dir = writeFolder(t, files)
	_, err := Open(dir, Options{})
	countFile := filepath.Join(dir, tableDir, countFileName)
	require.ErrorContains(t, err, "delete "+countFile)
	require.ElementsMatch(t, slices.Collect(maps.Keys(files)), slices.Collect(maps.Keys(readFolder(t, dir))), "a refusal changes no file")
	require.NoError(t, os.Remove(countFile))
	require.Equal(t, []string{"kept"}, sortKeys(t, open(t, dir)))
}

func TestALogThatIsRemovedFromUnderTheTableIsNoticed(t *testing.T) {
	tbl, disk := openHooked(t)
	require.NoError(t, tbl.Health(t.Context()))
	log := tbl.folder.disk.log.Load().name
	require.NoError(t, disk.Remove(log))
	requireOutage(t, tbl.Health(t.Context()), filepath.Base(log))
	requireOutage(t, tbl.Commit(t.Context(), "", []table.Write{put("a", "")}), "missing")
}
