package store

import (
	"fmt"
	"hash/fnv"
	"strconv"
	"strings"

	"github.com/threadroom/threadroom/internal/domain"
	"github.com/threadroom/threadroom/internal/table"
)

// Key names a record, for [Tx.Want] and [Tx.Check].
type Key = table.Key

// The sort keys in a room's partition. No id holds a '#', and callers' other
// text enters a key only as a digest, so no two keys can be confused.
const (
	skAssignment = "A#" // + trigger's index # agent
	skBinding    = "B#" // + channel # participant's digest
	skConnection = "C#" // + channel # participant's digest # connection id
	skBody       = "D#" // + index: a body that lies apart from its event
	skFailure    = "F#" // + trigger's index # agent
	skHead       = "H"
	skTicket     = "K#" // + token's digest
	skDeparture  = "L#" // + the next index when it left # binding's id
	skMetadata   = "M"
	skChain      = "N#" // + origin's index
	skAnswered   = "O#" // + agent # digest of a sender and a thread
	skOffLine    = "R#" // + index: replies, and entries that tell of edits and deletes
	skTimeline   = "T#" // + index
	skFollowUp   = "W#" // + the first trigger's index

	// skAlone is the sort key of an item that has a partition to itself.
	skAlone = "-"
	// skEnd sorts after any character of a key.
	skEnd = "~"
)

// What a partition key starts with.
const (
	pkRoom       = "r#" // + tenant # room
	pkChannel    = "c"  // # tenant # channel
	pkDirectory  = "a"  // # tenant
	pkRoute      = "p"  // # tenant # channel # participant's digest
	pkReceipt    = "k"  // # tenant # key's digest
	pkConnection = "s"  // # connection id
	pkHook       = "h"  // # detail id
	pkDeferred   = "d"  // # random id
	pkWrites     = "w"  // # tenant # channel # participant's digest
)

// LocalPK is the partition that is kept for the local server's own state.
const LocalPK = "local"

func roomPK(ref domain.Ref) string { return pkRoom + ref.Org + "#" + ref.Room }

func inRoom(ref domain.Ref, sk string) Key { return Key{PK: roomPK(ref), SK: sk} }

func alone(parts ...string) Key { return Key{PK: strings.Join(parts, "#"), SK: skAlone} }

// refOf returns the room whose partition holds key.
func refOf(key Key) (ref domain.Ref, ok bool) {
	rest, isRoom := strings.CutPrefix(key.PK, pkRoom)
	ref.Org, ref.Room, ok = strings.Cut(rest, "#")
	return ref, isRoom && ok
}

// HeadKey names a room's head.
func HeadKey(ref domain.Ref) Key { return inRoom(ref, skHead) }

// MetadataKey names a room's metadata.
func MetadataKey(ref domain.Ref) Key { return inRoom(ref, skMetadata) }

// EventKey names the event in a slot.
func EventKey(ref domain.Ref, slot domain.Slot) Key {
	if slot.OnTimeline() {
		return inRoom(ref, skTimeline+pad(slot.Index()))
	}
	return inRoom(ref, skOffLine+pad(slot.Index()))
}

func bodyKey(ref domain.Ref, index int64) Key { return inRoom(ref, skBody+pad(index)) }

// slotOf returns the slot of the event with a sort key, or zero if it is no event's.
func slotOf(sk string) domain.Slot {
	onTimeline := strings.HasPrefix(sk, skTimeline)
	if !onTimeline && !strings.HasPrefix(sk, skOffLine) {
		return 0
	}
	index, ok := unpad(sk[len(skTimeline):])
	if !ok {
		return 0
	}
	return domain.SlotOf(index, onTimeline)
}

// BindingKey names a member's binding to a room.
func BindingKey(ref domain.Ref, m domain.Member) Key { return inRoom(ref, skBinding+memberKey(m)) }

// memberKey sorts a channel's group before its participants.
func memberKey(m domain.Member) string {
	if m.Participant == "" {
		return m.Channel + "#"
	}
	return m.Channel + "#" + domain.Digest(m.Participant)
}

// AssignmentKey names an agent's progress with a trigger.
func AssignmentKey(ref domain.Ref, trigger domain.EventID, agent string) Key {
	return inRoom(ref, skAssignment+pad(trigger.Index())+"#"+agent)
}

// TicketKey names the ticket with a token.
func TicketKey(ref domain.Ref, token string) Key { return inRoom(ref, skTicket+domain.Digest(token)) }

// ChannelKey names a channel.
func ChannelKey(org, id string) Key { return alone(pkChannel, org, id) }

// DirectoryKey names a tenant's list of agents.
func DirectoryKey(org string) Key { return alone(pkDirectory, org) }

// RouteKey names the pointer to a member's current room.
func RouteKey(org string, m domain.Member) Key { return alone(pkRoute, org, memberKey(m)) }

// ReceiptKey names what the idempotency key with a digest remembers.
func ReceiptKey(org, digest string) Key { return alone(pkReceipt, org, digest) }

// WritesKey names the count of a participant's latest socket writes.
func WritesKey(org string, m domain.Member) Key { return alone(pkWrites, org, memberKey(m)) }

func connectionKey(id string) Key { return alone(pkConnection, id) }

// HookKey names the pending hook with a detail id.
func HookKey(id string) Key { return alone(pkHook, id) }

// The partitions of the listings index.

func channelsPK(org string) string { return "c#" + org }

func channelEntry(org, id string) table.IndexKey { return table.IndexKey{PK: channelsPK(org), SK: id} }

func roomsPK(org, status string) string { return "r#" + org + "#" + status }

func memberRoomsPK(org string, m domain.Member) string { return "m#" + org + "#" + memberKey(m) }

func threadsPK(ref domain.Ref) string { return "t#" + ref.Org + "#" + ref.Room }

// roomOrder sorts rooms by creation, and is different for each.
func roomOrder(h *domain.Head) string {
	return fmt.Sprintf("%014x%016x%s", int64(h.CreatedAt), uint64(h.Serial), h.Incarnation)
}

// A queue is a set of partitions of the due index. It has several so that no
// single one takes every write.
type queue struct {
	name   string
	shards uint32
}

var (
	timerQueue = queue{"timers", 8}
	choreQueue = queue{"chores", 8} // all that is not a timer: see Chore
)

func (q queue) partition(shard uint32) string { return q.name + "#" + strconv.Itoa(int(shard)) }

func (q queue) entry(key Key, at domain.Instant) table.IndexKey {
	hash := fnv.New32a()
	hash.Write([]byte(key.PK))
	return table.IndexKey{PK: q.partition(hash.Sum32() % q.shards), SK: padInstant(at)}
}

func padInstant(at domain.Instant) string { return fmt.Sprintf("%018d", int64(at)) }

// pad writes an index so that text order is number order.
func pad(index int64) string {
	const zeros = "0000000000000"
	digits := strconv.FormatInt(index, 10)
	return zeros[len(digits):] + digits
}

func unpad(text string) (index int64, ok bool) {
	index, err := strconv.ParseInt(text, 10, 64)
	return index, err == nil && index >= 0 && index < domain.MaxIndex
}
