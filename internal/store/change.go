package store

import (
	"strings"

	"github.com/threadroom/threadroom/internal/domain"
	"github.com/threadroom/threadroom/internal/table"
)

// NewsKind says what a change to the table means.
type NewsKind int

// The kinds of news.
const (
	NoNews NewsKind = iota
	RoomCreated
	EventStored
	AgentFailed // or was skipped
	MemberDetached
	ConnectionEnded
)

// The sort keys, by prefix, whose insertion or removal is news.
var (
	NewsInserted = []string{skHead, skTimeline, skOffLine, skFailure}
	NewsRemoved  = []string{skBinding, skConnection}
)

// News is a change to the table, read from its key alone.
type News struct {
	Kind       NewsKind
	Ref        domain.Ref
	Key        Key
	Slot       domain.Slot // of EventStored
	Connection string      // of ConnectionEnded
}

// NewsOf interprets a change.
func NewsOf(change table.Change) News {
	ref, inRoom := refOf(change.Key)
	news, sk := News{Ref: ref, Key: change.Key, Slot: slotOf(change.Key.SK)}, change.Key.SK
	switch {
	case !inRoom:
	case change.Removed && strings.HasPrefix(sk, skBinding):
		news.Kind = MemberDetached
	case change.Removed && strings.HasPrefix(sk, skConnection):
		news.Kind, news.Connection = ConnectionEnded, connectionID(sk)
	case change.Removed:
	case sk == skHead:
		news.Kind = RoomCreated
	case news.Slot != 0:
		news.Kind = EventStored
	case strings.HasPrefix(sk, skFailure):
		news.Kind = AgentFailed
	}
	return news
}
