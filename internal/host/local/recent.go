package local

import (
	"crypto/sha256"
	"fmt"
	"sync"
	"time"

	"github.com/threadroom/threadroom/api"
	"github.com/threadroom/threadroom/internal/bus"
)

// The bounds of recent, over all tenants.
const (
	maxRecentEvents = 10_000
	maxRecentBytes  = 16 << 20
)

// recent keeps the latest bus events for GET /local/bus. The zero value is ready.
type recent struct {
	mu     sync.Mutex
	events []recentEvent // oldest first
	bytes  int
	held   map[api.Detail]bool
	counts map[string]int64 // each tenant numbers its own events, and so learns nothing of the others
}

type recentEvent struct {
	bus.Entry
	number int64
	at     time.Time
}

// add keeps an event, and reports false for a redelivery of one that it holds.
func (r *recent) add(entry bus.Entry, at time.Time) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.held == nil {
		r.held, r.counts = map[api.Detail]bool{}, map[string]int64{}
	}
	if r.held[entry.Detail] {
		return false
	}
	r.held[entry.Detail] = true
	r.counts[entry.OrganizationID]++
	r.events = append(r.events, recentEvent{entry, r.counts[entry.OrganizationID], at})
	r.bytes += len(entry.JSON)
	for len(r.events) > maxRecentEvents || r.bytes > maxRecentBytes {
		delete(r.held, r.events[0].Detail)
		r.bytes -= len(r.events[0].JSON)
		r.events[0] = recentEvent{}
		r.events = r.events[1:]
	}
	return true
}

func (r *recent) page(org string, after int64) api.BusPage {
	r.mu.Lock()
	page := api.BusPage{Next: r.counts[org]}
	var found []recentEvent
	for i := range r.events {
		if event := &r.events[i]; event.number > after && event.OrganizationID == org {
			found = append(found, *event)
		}
	}
	r.mu.Unlock()
	for _, event := range found {
		page.Events = append(page.Events, envelope(event.Entry, event.at))
	}
	return page
}

// envelope wraps an event as EventBridge would.
func envelope(entry bus.Entry, at time.Time) api.BusEvent {
	id := sha256.Sum256([]byte(entry.OrganizationID + " " + entry.ID))
	return api.BusEvent{
		Version:    "0",
		ID:         fmt.Sprintf("%x-%x-%x-%x-%x", id[:4], id[4:6], id[6:8], id[8:10], id[10:16]),
		DetailType: entry.Type,
		Source:     api.BusSource,
		Account:    "000000000000",
		Time:       api.Time{Time: at},
		Region:     "local",
		Detail:     entry.JSON,
	}
}
