package store

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/threadroom/threadroom/internal/domain"
	"github.com/threadroom/threadroom/internal/table"
)

// A listing of the due index is cut to keep a backlog within a small function's
// memory: each shard gives its first MostInShard entries. Of its later timers it
// gives mostOfTenant for each tenant, so that one tenant's backlog hides no other's.
const (
	MostInShard  = 10_000
	mostOfTenant = 1000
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
		kept, beyond := 0, map[string]int{}
		for entry := shard.next(); entry != nil; entry = shard.next() {
			switch o := owedOf(entry); {
			case org != "" && o.Ref.Org != org:
			case kept < MostInShard:
				owed, kept = append(owed, o), kept+1
			case beyond[o.Ref.Org] < mostOfTenant:
				owed = append(owed, o)
				beyond[o.Ref.Org]++
			default:
				cut = true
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
