package store

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/threadroom/threadroom/internal/domain"
	"github.com/threadroom/threadroom/internal/table"
)

// A listing of the due index is cut to keep a backlog within a small function's
// memory and time: each shard gives its first MostInShard entries. So that one
// tenant's backlog hides no other's timers, it then reads on for up to lookBeyond,
// and gives as many again, with mostOfTenant for each tenant.
const (
	MostInShard  = 10_000
	mostOfTenant = 500
	lookBeyond   = 250 * time.Millisecond
)

// Owed is an entry of the due index. Ref is zero for one that is in no room.
type Owed struct {
	At  domain.Instant
	Ref domain.Ref
	Key Key
}

// Chore is a kind of work that the sweep does besides timers.
type Chore int

// The chores.
const (
	PublishHook Chore = iota
	RelayDeferred
	CheckOutcomes
	EraseRoom
)

// Chore says what an entry of [Tx.DueChores] asks for.
func (o Owed) Chore() Chore {
	switch {
	case o.Key.SK == skHead:
		return EraseRoom
	case strings.HasPrefix(o.Key.SK, skFollowUp):
		return CheckOutcomes
	case strings.HasPrefix(o.Key.PK, pkDeferred+"#"):
		return RelayDeferred
	}
	return PublishHook
}

// Compare orders entries by time.
func (o Owed) Compare(other Owed) int { return cmp.Compare(o.At, other.At) }

// DueTimers returns the rooms whose Due is before a time, earliest first: those
// of one tenant, or with "" of all. cut is set if there were too many to hold.
func (tx *Tx) DueTimers(org string, before domain.Instant) (owed []Owed, cut bool) {
	for _, shard := range tx.dueShards(timerQueue, before-1) {
		kept, beyond, until := 0, map[string]int{}, time.Time{}
		for entry := shard.next(); entry != nil; entry = shard.next() {
			o := owedOf(entry)
			if org != "" && o.Ref.Org != org {
				continue
			}
			if kept < MostInShard {
				owed, kept = append(owed, o), kept+1
				continue
			}
			if cut = true; until.IsZero() {
				until = time.Now().Add(lookBeyond)
			}
			if kept == 2*MostInShard || time.Now().After(until) {
				break
			}
			if beyond[o.Ref.Org]++; beyond[o.Ref.Org] <= mostOfTenant {
				owed, kept = append(owed, o), kept+1
			}
		}
	}
	slices.SortStableFunc(owed, Owed.Compare)
	return owed, cut
}

// DueChores returns the chores that have been due since a time, earliest first.
func (tx *Tx) DueChores(since domain.Instant) (owed []Owed, cut bool) {
	for _, shard := range tx.dueShards(choreQueue, since) {
		for kept := 0; kept < MostInShard && shard.peek() != nil; kept++ {
			owed = append(owed, owedOf(shard.next()))
		}
		cut = cut || shard.peek() != nil
	}
	slices.SortStableFunc(owed, Owed.Compare)
	return owed, cut
}

func (tx *Tx) dueShards(q queue, through domain.Instant) []*scan {
	queries := make([]table.Query, q.shards)
	for shard := range q.shards {
		queries[shard] = table.Query{Index: table.Due, PK: q.partition(shard), To: padInstant(through)}
	}
	return tx.scans(queries...)
}

func owedOf(entry *table.Item) Owed {
	at, _ := strconv.ParseInt(entry.Due.SK, 10, 64)
	o := Owed{At: domain.Instant(at), Key: entry.Key}
	if ref, isRoom := refOf(entry.Key); isRoom {
		o.Ref = ref
	}
	return o
}
