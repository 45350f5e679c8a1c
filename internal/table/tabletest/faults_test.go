package tabletest

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/threadroom/threadroom/internal/table"
)

const latency = 10 * time.Millisecond

var a, b = item("a", "1"), item("b", "1")

// withFaults runs a test in simulated time. Its scans see the inner table.
func withFaults(t *testing.T, faults Faults, test func(subject, *Faulty)) {
	synctest.Test(t, func(t *testing.T) {
		engine := NewMemory()
		f := NewFaulty(engine, faults)
		test(subject{t, wrapped{f.Handler("test"), engine}}, f)
	})
}

func TestFaultsThatOneCallerCannotSeeKeepTheContract(t *testing.T) {
	for _, c := range slices.Concat(commitClauses, readClauses, limitClauses) {
		t.Run(c.name, func(t *testing.T) {
			withFaults(t, Faults{Latency: latency, HalfVisible: true, TornReads: true, Tokens: true}, func(s subject, _ *Faulty) { c.test(s) })
		})
	}
}

func TestScriptStrikesTheNthMatchingCallOnly(t *testing.T) {
	for fault, want := range map[Fault]struct {
		err          error
		now, settled bool
	}{
		Throttle:   {table.ErrContended, false, false},
		Refuse:     {ErrRefused, false, false},
		LostBefore: {table.ErrUnknown, false, false},
		LostAfter:  {table.ErrUnknown, true, true},
		Late:       {table.ErrUnknown, false, true},
	} {
		withFaults(t, Faults{}, func(s subject, f *Faulty) {
			fired := f.Script(2, IsCommit, fault)
			s.store(b)
			require.NotNil(s, s.get(b.Key))
			require.False(s, fired())
			require.ErrorIs(s, s.try(put(a, "")), want.err)
			require.True(s, fired())
			s.store(b)

			require.Equal(s, want.now, s.get(a.Key) != nil)
			f.Settle()
			require.Equal(s, want.settled, s.get(a.Key) != nil)
			require.Equal(s, want.settled, slices.Contains(f.Changes(), table.Change{Key: a.Key}))

			f.Script(1, IsGet, fault)
			f.Script(1, IsQuery, fault)
			_, err := s.Get(s.Context(), []table.Key{a.Key})
			require.ErrorIs(s, err, want.err)
			_, err = s.Query(s.Context(), table.Query{PK: "p"})
			require.ErrorIs(s, err, want.err)
		})
	}
}

func TestChancesAreKept(t *testing.T) {
	withFaults(t, Faults{Throttle: 0.1, LostBefore: 0.2, LostAfter: 0.3, Late: 0.1}, func(s subject, f *Faulty) {
		var throttled, lost int
		for _, item := range numbered(1000) {
			if err := s.try(put(item, "")); errors.Is(err, table.ErrContended) {
				throttled++
			} else if errors.Is(err, table.ErrUnknown) {
				lost++
			}
		}
		require.InDelta(s, 100, throttled, 40)
		require.InDelta(s, 600, lost, 50)
		require.InDelta(s, 600, len(s.scan()), 50)
		f.Settle()
		require.InDelta(s, 700, len(s.scan()), 50)

		f.Set(Faults{})
		s.store(numbered(1000)...)
	})
}

func TestLateCommitMeetsTheTableAsItIsThen(t *testing.T) {
	withFaults(t, Faults{LateBy: time.Second}, func(s subject, f *Faulty) {
		for _, item := range []table.Item{a, b} {
			f.Script(1, IsCommit, Late)
			require.ErrorIs(s, s.try(put(item, "")), table.ErrUnknown)
		}
		s.commit(put(item("b", "first"), ""))
		require.Nil(s, s.get(a.Key))
		time.Sleep(time.Second)
		require.Equal(s, []table.Item{a, item("b", "first")}, s.all(table.Query{PK: "p"}))
	})
}

func TestCommitOutlivesItsCaller(t *testing.T) {
	withFaults(t, Faults{Latency: latency}, func(s subject, _ *Faulty) {
		ctx, cancel := context.WithTimeout(s.Context(), time.Microsecond)
		defer cancel()
		require.ErrorIs(s, s.Commit(ctx, "", []table.Write{put(a, "")}), table.ErrUnknown)
		require.Empty(s, s.scan())
		time.Sleep(latency)
		require.Equal(s, &a, s.get(a.Key))
	})
}

func TestTokensAreRememberedForTransactionsOnly(t *testing.T) {
	both := []table.Write{put(a, ""), put(b, "")}
	withFaults(t, Faults{Tokens: true}, func(s subject, _ *Faulty) {
		require.NoError(s, s.Commit(s.Context(), "t", both))
		require.NoError(s, s.Commit(s.Context(), "t", both))
		require.ErrorIs(s, s.Commit(s.Context(), "t", []table.Write{put(a, "1"), put(b, "1")}), errTokenReused)
		require.ErrorIs(s, s.Commit(s.Context(), "t", both[:1]), table.ErrCondition)
		time.Sleep(tokenTTL)
		require.ErrorIs(s, s.Commit(s.Context(), "t", both), table.ErrCondition)
	})
	withFaults(t, Faults{}, func(s subject, _ *Faulty) {
		require.NoError(s, s.Commit(s.Context(), "t", both))
		require.ErrorIs(s, s.Commit(s.Context(), "t", both), table.ErrCondition)
	})
}

// inFlight starts a slow commit, and returns once it has reached the table. Later
// calls take no time.
func inFlight(s subject, f *Faulty, faults Faults, writes ...table.Write) (wait func() error) {
	slow := faults
	slow.Latency = time.Hour
	f.Set(slow)
	done := make(chan error, 1)
	go func() { done <- f.Handler("slow").Commit(s.Context(), "slow", writes) }()
	synctest.Wait()
	f.Set(faults)
	for arrived := false; !arrived; {
		time.Sleep(time.Second)
		f.at(func(time.Time) { arrived = len(f.held) > 0 })
	}
	return func() error { return <-done }
}

func TestTransactionInFlightHoldsAndHidesItsItems(t *testing.T) {
	withFaults(t, Faults{}, func(s subject, f *Faulty) {
		s.store(a)
		f.Changes()
		writes := []table.Write{{Op: table.Delete, Item: a, IfRev: "1"}, put(b, "")}
		wait := inFlight(s, f, Faults{Conflicts: true, Tokens: true}, writes...)

		require.Equal(s, &a, s.get(a.Key))
		require.Equal(s, []table.Item{a}, s.all(table.Query{PK: "p"}))
		require.Empty(s, f.Changes())
		require.ErrorIs(s, s.try(put(b, table.AnyRev)), table.ErrContended)
		require.ErrorIs(s, s.Commit(s.Context(), "slow", writes), table.ErrUnknown)
		s.store(item("c", "1"))

		require.NoError(s, wait())
		require.Equal(s, []string{"b", "c"}, sortKeys(s.all(table.Query{PK: "p"})))
		require.Contains(s, f.Changes(), table.Change{Key: a.Key, Removed: true})
	})
}

func TestCancelledTransactionHoldsItemsToo(t *testing.T) {
	withFaults(t, Faults{}, func(s subject, f *Faulty) {
		wait := inFlight(s, f, Faults{Conflicts: true}, put(a, ""), put(b, "missing"))
		require.ErrorIs(s, s.try(put(a, "")), table.ErrContended)
		require.ErrorIs(s, wait(), table.ErrCondition)
		s.commit(put(a, ""))
	})
}

func TestHalfVisibleCommitReleasesItemsOneByOne(t *testing.T) {
	withFaults(t, Faults{}, func(s subject, f *Faulty) {
		writes := puts(20, 100)
		wait := inFlight(s, f, Faults{HalfVisible: true}, writes...)
		time.Sleep(7 * time.Minute)

		visible, err := s.Get(s.Context(), keysOf(writes))
		require.NoError(s, err)
		require.NotEmpty(s, visible)
		require.Less(s, len(visible), len(writes))
		require.Len(s, s.all(table.Query{PK: "p", Limit: 3}), len(visible))
		for _, w := range writes {
			if err := s.try(put(w.Item, "1")); lookup(visible, w.Item.Key) != nil {
				require.NoError(s, err)
			} else {
				require.ErrorIs(s, err, table.ErrContended)
			}
		}
		require.NoError(s, wait())
	})
}

func TestOnlyTornReadsSeeHalfOfAnInstantCommit(t *testing.T) {
	for _, torn := range []bool{false, true} {
		withFaults(t, Faults{Latency: latency, TornReads: torn}, func(s subject, f *Faulty) {
			s.store(a, b)
			var wg sync.WaitGroup
			wg.Go(func() {
				for i := range 100 {
					rev := fmt.Sprint(i)
					writes := []table.Write{put(item("a", rev), table.AnyRev), put(item("b", rev), table.AnyRev)}
					assert.NoError(s, f.Handler("writer").Commit(s.Context(), "", writes))
				}
			})
			var tornGet, tornQuery bool
			for range 50 {
				found, err := s.Get(s.Context(), []table.Key{a.Key, b.Key})
				require.NoError(s, err)
				tornGet = tornGet || found[a.Key].Rev != found[b.Key].Rev
				items := s.page(table.Query{PK: "p"}).Items
				tornQuery = tornQuery || items[0].Rev != items[1].Rev
			}
			wg.Wait()
			require.Equal(s, []bool{torn, torn}, []bool{tornGet, tornQuery})
		})
	}
}

func TestIndexLagsWithHolesAndStaleEntries(t *testing.T) {
	withFaults(t, Faults{IndexLag: time.Second}, func(s subject, _ *Faulty) {
		items, q := numbered(40), table.Query{Index: table.Listings, PK: "l", Limit: 7}
		for i := range items {
			items[i] = listed(items[i], "l", items[i].SK)
		}
		s.store(items...)
		require.Empty(s, s.all(q))
		require.Len(s, s.all(table.Query{PK: "p"}), 40, "the table itself does not lag")

		time.Sleep(time.Second / 2)
		some := sortKeys(s.all(q))
		require.InDelta(s, 20, len(some), 12)
		require.NotEqual(s, sortKeys(items[:len(some)]), some, "there are holes")
		s.requireOrder(q, some)

		time.Sleep(time.Second / 2)
		s.store(numbered(40)...)
		s.requireOrder(q, sortKeys(items))
		s.requireOrder(table.Query{Index: table.Listings, PK: "l", From: "0010", To: "0011"}, []string{"0010", "0011"})
		time.Sleep(time.Second)
		require.Empty(s, s.all(q))
	})
}

func TestFrozenIndexWaitsForSettle(t *testing.T) {
	withFaults(t, Faults{}, func(s subject, f *Faulty) {
		q := table.Query{Index: table.Listings, PK: "l"}
		s.store(listed(a, "l", "1"))
		f.FreezeIndexes()
		s.store(a, listed(b, "l", "2"))
		time.Sleep(time.Hour)
		require.Equal(s, []string{"a"}, sortKeys(s.all(q)))
		f.Settle()
		require.Equal(s, []string{"b"}, sortKeys(s.all(q)))
	})
}

// history runs many handlers under every fault, and returns all that they saw.
func history(t *testing.T, seed, startOrder uint64) (seen []string) {
	rounds := 15
	if testing.Short() {
		rounds = 5
	}
	faults := Faults{
		Seed: seed, Latency: latency, HalfVisible: true, TornReads: true, Tokens: true, IndexLag: 5 * latency,
		Throttle: 0.05, LostBefore: 0.05, LostAfter: 0.05, Late: 0.05, LateBy: 10 * latency,
	}
	withFaults(t, faults, func(s subject, f *Faulty) {
		seen = make([]string, 16)
		var wg sync.WaitGroup
		for _, n := range rand.New(rand.NewPCG(startOrder, 0)).Perm(len(seen)) {
			wg.Go(func() {
				tbl, head := f.Handler(fmt.Sprint(n)), fmt.Sprint("head ", n%4)
				var log strings.Builder
				for i := range rounds {
					id, key := fmt.Sprint(n, "-", i), item(head, "").Key
					found, getErr := tbl.Get(s.Context(), []table.Key{key, a.Key})
					err := tbl.Commit(s.Context(), id, []table.Write{put(item(head, id), found[key].Rev), put(listed(item(id, id), "l", id), "")})
					page, queryErr := tbl.Query(s.Context(), table.Query{Index: table.Listings, PK: "l"})
					fmt.Fprintln(&log, time.Now().UnixNano(), found, getErr, err, sortKeys(page.Items), queryErr)
				}
				seen[n] = log.String()
			})
		}
		wg.Wait()
		f.Settle()
		seen = append(seen, fmt.Sprint(s.scan(), f.Changes()))
	})
	return seen
}

func TestSeedAloneDecidesTheHistory(t *testing.T) {
	seeds := uint64(5)
	if testing.Short() {
		seeds = 1
	}
	for seed := range seeds {
		first := history(t, seed, 0)
		require.Equal(t, first, history(t, seed, 1))
		require.NotEqual(t, first, history(t, seed+100, 0))
		require.Contains(t, strings.Join(first, ""), errConflict.Error())
	}
}
