package embedded_test

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/threadroom/threadroom/internal/table"
	"github.com/threadroom/threadroom/internal/table/embedded"
	"github.com/threadroom/threadroom/internal/table/tabletest"
)

func TestContract(t *testing.T) {
	tabletest.Contract(t, func(tb testing.TB) tabletest.Engine { return tabletest.Embedded(tb) })
}

// The contract's cases are too short to outdate a cache, or to move an index entry back and forth across files.
func TestLongHistoriesMatchTheMemoryEngine(t *testing.T) {
	random, dir, model := rand.New(rand.NewPCG(1, 1)), t.TempDir(), tabletest.NewMemory()
	pick := func(texts ...string) string { return texts[random.IntN(len(texts))] }
	key := func() table.Key {
		return table.Key{PK: pick("p", "q"), SK: pick("A", "B", "é") + pick("", "1", "2", "3")}
	}
	for range 8 {
		tbl, err := embedded.Open(dir, embedded.Options{NoSync: true})
		require.NoError(t, err)
		for step := range 300 {
			w := table.Write{Op: table.Op(random.IntN(4)), IfRev: pick("", "1", table.AnyRev), Add: 1, Item: table.Item{Key: key(), Rev: pick("1", "2")}}
			if random.IntN(2) == 0 {
				w.Item.Due = table.IndexKey{PK: "p", SK: pick("A1", "A2")}
			}
			require.Equal(t, model.Commit(t.Context(), "", []table.Write{w}), tbl.Commit(t.Context(), "", []table.Write{w}))
			if step%100 == 50 {
				require.NoError(t, tbl.Compact(t.Context()))
			}
			q := table.Query{Index: table.Index(pick("", "", "due")), PK: pick("p", "q"), From: pick("A", "A2"), To: pick("A~", "B~"), Descending: step%7 == 0}
			require.Equal(t, noError(model.Query(t.Context(), q)), noError(tbl.Query(t.Context(), q)))
			keys := []table.Key{key()}
			require.Equal(t, noError(model.Get(t.Context(), keys)), noError(tbl.Get(t.Context(), keys)))
		}
		require.NoError(t, tbl.Close())
	}
}

func noError[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
