package tabletest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/threadroom/threadroom/internal/table"
)

var commitClauses = []clause{
	{"an item comes back as it was put", func(s subject) {
		for _, want := range []table.Item{full("full"), item("bare", "1")} {
			s.commit(put(want, ""))
			require.Equal(s, &want, s.get(want.Key))
		}
	}},
	{"a put replaces all of an item, counter included", func(s subject) {
		s.store(full("a"))
		s.commit(put(item("a", "2"), "1"))
		require.Equal(s, []table.Item{item("a", "2")}, s.scan())
	}},
	{"an update replaces all but the counter, and adds to that", func(s subject) {
		want := full("a")
		s.commit(table.Write{Op: table.Update, Item: want, Add: 2})
		want.Count = 2
		require.Equal(s, &want, s.get(want.Key))

		for _, step := range []struct{ add, sum int64 }{{5, 7}, {0, 7}, {-7, 0}} {
			want = item("a", "2")
			s.commit(table.Write{Op: table.Update, Item: want, IfRev: table.AnyRev, Add: step.add})
			want.Count = step.sum
			require.Equal(s, &want, s.get(want.Key))
		}
	}},
	{"each operation obeys each condition, alone and in company", func(s subject) {
		for _, op := range []table.Op{table.Put, table.Update, table.Delete, table.Check} {
			for _, alone := range []bool{true, false} {
				testConditions(s, op, alone)
			}
		}
	}},
	{"a failed condition leaves no trace in an index", func(s subject) {
		require.ErrorIs(s, s.try(put(full("a"), ""), put(full("b"), "missing")), table.ErrCondition)
		require.Empty(s, s.all(table.Query{Index: table.Due, PK: "d"}))
	}},
	{"an empty commit does nothing", func(s subject) {
		s.commit()
		require.Empty(s, s.scan())
	}},
	{"the table keeps none of the memory that a commit gives it", func(s subject) {
		want := item("a", "1")
		want.Data = bytes.Repeat([]byte("x"), 8<<10) // an engine may copy small items anyway
		given := want
		given.Data = bytes.Clone(want.Data)
		s.store(given)
		clear(given.Data)
		require.Equal(s, []table.Item{want}, s.scan())
	}},
	{"a call whose context has ended does nothing, and is not in doubt", func(s subject) {
		ctx, cancel := context.WithCancel(s.Context())
		cancel()
		err := s.Commit(ctx, "", []table.Write{put(item("a", "1"), "")})
		require.ErrorIs(s, err, context.Canceled)
		require.NotErrorIs(s, err, table.ErrUnknown)
		require.Empty(s, s.scan())
	}},
	{"racing writers each win a revision of their own", testRace},
}

func testConditions(s subject, op table.Op, alone bool) {
	for n, c := range []struct {
		present bool
		ifRev   string
		holds   bool
	}{
		{false, "", true}, {false, "1", false}, {false, table.AnyRev, true},
		{true, "", false}, {true, "1", true}, {true, "0", false}, {true, table.AnyRev, true},
	} {
		name := fmt.Sprintf("op %d, alone %t, case %d", op, alone, n)
		before, after, companion := item(name, "1"), item(name, "2"), item(name+"'s companion", "1")
		var want *table.Item
		if c.present {
			s.store(before)
			want = &before
		}
		writes := []table.Write{put(companion, ""), {Op: op, Item: after, IfRev: c.ifRev}}
		if alone {
			writes = writes[1:]
		}
		if err := s.try(writes...); c.holds {
			require.NoError(s, err, name)
			want = map[table.Op]*table.Item{table.Put: &after, table.Update: &after, table.Check: want}[op]
		} else {
			require.ErrorIs(s, err, table.ErrCondition, name)
		}
		require.Equal(s, want, s.get(before.Key), name)
		require.Equal(s, c.holds && !alone, s.get(companion.Key) != nil, name)
	}
}

// testRace imitates the store: each writer claims the next slot, conditional on the head's revision,
// and increments the head's counter.
func testRace(s subject) {
	const writers, each = 6, 4
	head := item("head", "0")
	s.store(head)
	take := func() error {
		found, err := s.Get(s.Context(), []table.Key{head.Key})
		if err != nil {
			return err
		}
		seen := found[head.Key]
		next := strconv.FormatInt(seen.Count+1, 10)
		return s.try(
			table.Write{Op: table.Update, Item: item("head", next), IfRev: seen.Rev, Add: 1},
			put(item("slot "+next, "1"), table.AnyRev))
	}
	var wg sync.WaitGroup
	for range writers {
		wg.Go(func() {
			for won := 0; won < each; {
				if err := take(); err == nil {
					won++
				} else if !errors.Is(err, table.ErrContended) && !assert.ErrorIs(s, err, table.ErrCondition) {
					return
				}
			}
		})
	}
	wg.Wait()
	require.EqualValues(s, writers*each, s.get(head.Key).Count)
	require.Len(s, s.all(table.Query{PK: "p", From: "slot"}), writers*each)
}
