package store

import "github.com/threadroom/threadroom/internal/domain"

// measured is the size of an event that is not on the timeline, with the extent that its key in the threads index claims.
type measured struct {
	index  int64
	size   int
	extent domain.Extent
}

// offsetsHold reports whether no range between two replies, or from a reply to the end of the log, is larger than the offsets say.
func (c *roomCheck) offsetsHold() bool {
	offsets := &c.head.Offsets
	var from measured // the latest reply with an extent
	bytes := 0        // of the events from that one on
	fitsBefore := func(index, offset int64) bool {
		return from.extent.Blocks == 0 || !offsets.CanSize(from.index, index-1) || bytes <= from.extent.Through(domain.Extent{Offset: offset}).MaxBytes(index-from.index)
	}
	for _, e := range c.offTimeline {
		if e.extent.Blocks > 0 {
			if !fitsBefore(e.index, e.extent.Offset) || offsets.CanSize(e.index, e.index) && e.size > e.extent.MaxBytes(1) {
				return false
			}
			from, bytes = e, 0
		}
		bytes += e.size
	}
	return fitsBefore(c.head.NextIndex, offsets.Next)
}
