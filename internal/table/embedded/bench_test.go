package embedded

import (
	"fmt"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/threadroom/threadroom/internal/table"
)

var body = make([]byte, 300)

// message has the shape of a send: it rewrites a room's head and adds an event.
func message(room string, n int64) []table.Write {
	rev := strconv.FormatInt(n, 10)
	return []table.Write{
		{Item: table.Item{Key: table.Key{PK: room, SK: "H"}, Rev: rev, Data: body, Due: table.IndexKey{PK: "due", SK: room}}, IfRev: table.AnyRev},
		{Item: table.Item{Key: table.Key{PK: room, SK: fmt.Sprintf("T%010d", n)}, Rev: rev, Data: body}},
	}
}

func BenchmarkCommit(b *testing.B) {
	for _, clients := range []int{1, 32} {
		b.Run(fmt.Sprint("clients=", clients), func(b *testing.B) {
			tbl := openWith(b, b.TempDir(), Options{})
			b.ResetTimer()
			var sent atomic.Int64
			var wg sync.WaitGroup
			for room := range clients {
				wg.Go(func() {
					for n := sent.Add(1); n <= int64(b.N); n = sent.Add(1) {
						if err := tbl.Commit(b.Context(), "", message(strconv.Itoa(room), n)); err != nil {
							b.Error(err)
							return
						}
					}
				})
			}
			wg.Wait()
		})
	}
}

func BenchmarkRead(b *testing.B) {
	tbl := open(b, b.TempDir())
	for n := range int64(1000) {
		commitNow(b, tbl, message("room", n)...)
	}
	b.Run("get 3", func(b *testing.B) {
		keys := []table.Key{{PK: "room", SK: "H"}, {PK: "room", SK: "T0000000500"}, {PK: "room", SK: "absent"}}
		for b.Loop() {
			if found, err := tbl.Get(b.Context(), keys); len(found) != 2 {
				b.Fatal(found, err)
			}
		}
	})
	b.Run("query 50", func(b *testing.B) {
		for b.Loop() {
			if page, err := tbl.Query(b.Context(), table.Query{PK: "room", From: "T", Limit: 50}); len(page.Items) != 50 {
				b.Fatal(page, err)
			}
		}
	})
}
