package tabletest

import (
	"strings"

	"github.com/stretchr/testify/require"

	"github.com/threadroom/threadroom/internal/table"
)

var limitClauses = []clause{
	{"a commit over a limit writes nothing", func(s subject) {
		longPK, longSK := strings.Repeat("é", 1024)+"x", strings.Repeat("é", 512)+"x"
		for name, writes := range map[string][]table.Write{
			"item":                puts(1, table.MaxItemSize+1),
			"number of writes":    puts(table.MaxWrites+1, 100),
			"commit":              puts(11, 390<<10),
			"one write per item":  {put(item("a", "1"), ""), {Op: table.Check, Item: item("a", "")}},
			"partition key":       {put(table.Item{PK: longPK, SK: "a", Rev: "1"}, "")},
			"sort key":            {put(item(longSK, "1"), "")},
			"index partition key": {put(listed(item("a", "1"), longPK, "a"), "")},
			"index sort key":      {put(listed(item("a", "1"), "l", longSK), "")},
		} {
			require.ErrorIs(s, s.try(writes...), table.ErrLimit, name)
		}
		require.ErrorIs(s, s.Commit(s.Context(), strings.Repeat("t", 37), puts(2, 100)), table.ErrLimit)
		require.Empty(s, s.scan())
	}},
	{"a commit within the limits is stored", func(s subject) {
		require.NoError(s, s.Commit(s.Context(), strings.Repeat("t", 36), puts(table.MaxWrites, 100)))
		s.commit(puts(1, 290<<10)...) // moto counts bytes as base64, and so refuses 300 KB

		pk, sk := strings.Repeat("é", 1024), strings.Repeat("é", 512)
		longest := listed(table.Item{PK: pk, SK: sk, Rev: "1"}, pk, sk)
		s.store(longest)
		require.Equal(s, &longest, s.get(longest.Key))
		require.Len(s, s.all(table.Query{Index: table.Listings, PK: pk, From: sk, To: sk, Limit: 1}), 1)
	}},
	{"a read with too long a key is refused", func(s subject) {
		long := strings.Repeat("x", table.MaxPartitionKey+1)
		for _, key := range []table.Key{{PK: long, SK: "a"}, {PK: "p", SK: long[:table.MaxSortKey+1]}} {
			_, err := s.Get(s.Context(), []table.Key{key})
			require.ErrorIs(s, err, table.ErrLimit)
			for _, q := range []table.Query{{PK: key.PK, From: key.SK}, {PK: key.PK, To: key.SK}, {PK: "p", After: &table.Item{Key: key}}} {
				_, err = s.Query(s.Context(), q)
				require.ErrorIs(s, err, table.ErrLimit)
			}
		}
	}},
	{"what DynamoDB could not hold is refused, with the cause", func(s subject) {
		require.ErrorContains(s, s.try(put(item("", "1"), "")), "empty sort key")
		require.ErrorContains(s, s.try(put(item("\xff", "1"), "")), "not UTF-8")
		require.ErrorContains(s, s.try(put(item("a", ""), "")), "revision")
		require.ErrorContains(s, s.try(put(listed(item("a", "1"), "l", ""), "")), "index listings")
		_, err := s.Query(s.Context(), table.Query{Index: "meta", PK: "p"})
		require.ErrorContains(s, err, "no index")
		require.Empty(s, s.scan())
	}},
}

func puts(n, size int) []table.Write {
	var writes []table.Write
	for _, item := range numbered(n) {
		writes = append(writes, put(sized(item, size), table.AnyRev))
	}
	return writes
}
