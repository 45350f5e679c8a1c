package sweep

import (
	"slices"

	"github.com/threadroom/threadroom/internal/domain"
	"github.com/threadroom/threadroom/internal/store"
)

// schedule holds the rooms that a sweep has yet to check. It serves the tenants
// round-robin, so that one tenant's backlog does not delay another's timers.
type schedule struct {
	ahead   []store.DueEntry            // not due yet, earliest first
	due     map[string][]store.DueEntry // by tenant
	tenants []string                    // the tenants with rooms in due, next first
	left    int                         // how many more rooms may be taken
	horizon domain.Instant              // add ignores deadlines from this time on
}

func newSchedule(entries []store.DueEntry, limit int, horizon domain.Instant) *schedule {
	return &schedule{ahead: entries, due: map[string][]store.DueEntry{}, left: limit, horizon: horizon}
}

func (s *schedule) empty() bool { return s.left == 0 || len(s.ahead)+len(s.tenants) == 0 }

// add puts a room back, if its next deadline is before the horizon.
func (s *schedule) add(entry store.DueEntry) {
	if entry.At != 0 && entry.At < s.horizon {
		at, _ := slices.BinarySearchFunc(s.ahead, entry, store.DueEntry.Compare)
		s.ahead = slices.Insert(s.ahead, at, entry)
	}
}

// take returns the next room that is due, if there is one.
func (s *schedule) take(isDue func(domain.Instant) bool) (next store.DueEntry, ok bool) {
	for ; len(s.ahead) > 0 && isDue(s.ahead[0].At); s.ahead = s.ahead[1:] {
		org := s.ahead[0].Ref.Org
		if s.due[org] = append(s.due[org], s.ahead[0]); len(s.due[org]) == 1 {
			s.tenants = append(s.tenants, org)
		}
	}
	if len(s.tenants) == 0 {
		return next, false
	}
	org := s.tenants[0]
	next, s.due[org], s.tenants = s.due[org][0], s.due[org][1:], s.tenants[1:]
	if len(s.due[org]) > 0 {
		s.tenants = append(s.tenants, org)
	}
	s.left--
	return next, true
}
