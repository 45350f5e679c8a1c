package domain

// Gap is a run of timeline events that no page lists: those with After < index <= Last.
// A page jumps over it. A gap is always written afresh, so it keeps no unknown members.
// Both are indexes of timeline events, except that After is -1 at the start of a room.
type Gap struct {
	After int64 `json:"after"`
	Last  int64 `json:"last"`
}
