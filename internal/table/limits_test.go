package table_test

import (
	"math"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/threadroom/threadroom/internal/table"
)

var key = table.Key{PK: "p", SK: "é"}

const keySize = len("pk") + 1 + len("sk") + 2

func TestSizeCountsNamesAndValuesThatAreSet(t *testing.T) {
	for _, c := range []struct {
		item table.Item
		want int
	}{
		{table.Item{}, 0},
		{table.Item{Rev: "ab", Data: []byte("xyz")}, len("rev") + 2 + len("data") + 3},
		{table.Item{Format: 1}, len("format") + 2},
		{table.Item{Count: 99}, len("reply_count") + 2},
		{table.Item{Count: 101}, len("reply_count") + 3},
		{table.Item{Count: 10000}, len("reply_count") + 2},
		{table.Item{Count: math.MinInt64}, len("reply_count") + 12},
		{table.Item{Expires: 1767225601}, len("expires_at") + 6},
		{table.Item{Threads: table.IndexKey{PK: "a", SK: "bc"}}, len("parent_event_id") + len("thread_sk") + 3},
		{table.Item{Due: table.IndexKey{PK: "a", SK: "bc"}}, len("due_pk") + len("due_sk") + 3},
		{table.Item{Listings: table.IndexKey{PK: "a", SK: "bc"}}, len("list_pk") + len("list_sk") + 3},
	} {
		c.item.Key = key
		require.Equal(t, keySize+c.want, c.item.Size(), "%+v", c.item)
	}
}

func write(op table.Op, sk string, size int) table.Write {
	item := table.Item{PK: "p", SK: sk, Rev: "1"}
	item.Data = make([]byte, size-item.Size()-len("data"))
	return table.Write{Op: op, Item: item}
}

func TestSizeLimitsAreExact(t *testing.T) {
	check := func(writes ...table.Write) error { return table.CheckCommit("", writes) }
	require.NoError(t, check(write(table.Put, "a", 409600)))
	require.ErrorIs(t, check(write(table.Put, "a", 409601)), table.ErrLimit)
	require.ErrorIs(t, check(write(table.Update, "a", 409600)), table.ErrLimit, "the counter needs room")
	require.NoError(t, check(write(table.Delete, "a", 409601)), "only its key is sent")

	var writes []table.Write
	for i := range 16 {
		writes = append(writes, write(table.Put, strconv.Itoa(i), 256<<10))
	}
	require.NoError(t, check(writes...))
	writes[0] = write(table.Put, "0", 256<<10+1)
	require.ErrorIs(t, check(writes...), table.ErrLimit)
}
