package store

import (
	"strings"

	"github.com/threadroom/threadroom/internal/domain"
	"github.com/threadroom/threadroom/internal/table"
)

// ChangeKind says what a record of the table's stream means.
type ChangeKind int

// The kinds of change.
const (
	Ignored ChangeKind = iota
	RoomCreated
	EventStored
	AgentFailed // or was skipped
	MemberDetached
	ConnectionEnded
)

// StreamFilter lists, by the prefix of their sort keys, the inserts and deletes that are not [Ignored].
// The stream's filter in template.yaml must match it.
var StreamFilter = struct{ Inserted, Removed []string }{
	Inserted: []string{skHead, skTimeline, skOffTimeline, skFailure},
	Removed:  []string{skBinding, skConnection},
}

// StreamChange is what the key of an inserted or deleted item says.
type StreamChange struct {
	Kind         ChangeKind
	Ref          domain.Ref
	Key          Key
	Slot         domain.Slot // for EventStored
	ConnectionID string      // for ConnectionEnded
}

// ParseChange interprets a record of the table's stream.
func ParseChange(change table.Change) StreamChange {
	ref, inRoom := refOf(change.Key)
	sk := change.Key.SK
	parsed := StreamChange{Ref: ref, Key: change.Key, Slot: slotOf(sk)}
	switch {
	case !inRoom:
	case change.Removed && strings.HasPrefix(sk, skBinding):
		parsed.Kind = MemberDetached
	case change.Removed && strings.HasPrefix(sk, skConnection):
		parsed.Kind, parsed.ConnectionID = ConnectionEnded, connectionID(sk)
	case change.Removed:
	case sk == skHead:
		parsed.Kind = RoomCreated
	case parsed.Slot != 0:
		parsed.Kind = EventStored
	case strings.HasPrefix(sk, skFailure):
		parsed.Kind = AgentFailed
	}
	return parsed
}

// Relayed reports whether the relay acts on a change.
func Relayed(change table.Change) bool { return ParseChange(change).Kind != Ignored }
