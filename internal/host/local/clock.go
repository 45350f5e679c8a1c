package local

import (
	"context"
	"crypto/rand"
	"fmt"
	"math"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/threadroom/threadroom/api"
	"github.com/threadroom/threadroom/internal/edge/httpapi"
	"github.com/threadroom/threadroom/internal/store"
	"github.com/threadroom/threadroom/internal/table"
)

// clockKey holds the manual clock in the table itself, so that on any engine it
// lasts exactly as long as the rooms that it has dated.
var clockKey = table.Key{PK: store.LocalPK, SK: "clock"}

// endOfTime keeps every deadline within what Unix nanoseconds can count.
var endOfTime = time.Date(2200, 1, 1, 0, 0, 0, 0, time.UTC)

// manualClock stands still between advances.
type manualClock struct {
	engine    table.Table
	advancing sync.Mutex
	micros    atomic.Int64
}

// storedTime returns the time at which a table's manual clock stands, if it has one.
func storedTime(ctx context.Context, engine table.Table) (micros int64, found bool, _ error) {
	items, err := engine.Get(ctx, []table.Key{clockKey})
	item, found := items[clockKey]
	if found {
		micros, err = strconv.ParseInt(string(item.Data), 10, 64)
	}
	if err != nil {
		return 0, false, fmt.Errorf("read the manual clock: %w", err)
	}
	return micros, found, nil
}

// loadClock starts a table's first manual clock at the real time.
func loadClock(ctx context.Context, engine table.Table) (*manualClock, error) {
	clock := &manualClock{engine: engine}
	micros, found, err := storedTime(ctx, engine)
	if err == nil && !found {
		return clock, clock.set(ctx, time.Now().UnixMicro())
	}
	clock.micros.Store(micros)
	return clock, err
}

// retireClock returns a table to real time, unless that would take time backwards.
// It forgets the manual clock, so that a later one does not start in the past either.
func retireClock(ctx context.Context, engine table.Table) error {
	micros, found, err := storedTime(ctx, engine)
	if err != nil || !found {
		return err
	}
	if stood := time.UnixMicro(micros); stood.After(time.Now()) {
		return ConfigError{fmt.Errorf("this store's manual clock was advanced to %s, which is still in the future: "+
			"start with --manual-clock, wait until then, or use a new store (--data or --table)", stood.UTC().Format(time.RFC3339))}
	}
	if err := engine.Commit(ctx, rand.Text(), []table.Write{{Op: table.Delete, Item: table.Item{Key: clockKey}, IfRev: table.AnyRev}}); err != nil {
		return fmt.Errorf("remove the manual clock: %w", err)
	}
	return nil
}

func (c *manualClock) now() time.Time { return time.UnixMicro(c.micros.Load()) }

// set stores a time before anyone sees it, so that no restart goes back.
func (c *manualClock) set(ctx context.Context, micros int64) error {
	rev := rand.Text()
	item := table.Item{Key: clockKey, Format: 1, Rev: rev, Data: strconv.AppendInt(nil, micros, 10)}
	if err := c.engine.Commit(ctx, rev, []table.Write{{Op: table.Put, Item: item, IfRev: table.AnyRev}}); err != nil {
		return fmt.Errorf("store the manual clock: %w", err)
	}
	c.micros.Store(micros)
	return nil
}

func (c *manualClock) advance(ctx context.Context, seconds float64) (time.Time, error) {
	c.advancing.Lock()
	defer c.advancing.Unlock()
	switch {
	case seconds < 0:
		return time.Time{}, api.Errorf(api.InvalidRequest, "advance_seconds must be 0 or more: the clock never goes back")
	case seconds > endOfTime.Sub(c.now()).Seconds():
		return time.Time{}, api.Errorf(api.InvalidRequest, "advance_seconds is too large: the clock stops at the year %d", endOfTime.Year())
	}
	whole, fraction := math.Modf(seconds)
	err := c.set(ctx, c.micros.Load()+int64(whole)*1e6+int64(math.Round(fraction*1e6)))
	return c.now(), err
}

type clockAdvance struct {
	Seconds *float64 `json:"advance_seconds"`
}

type clockReading struct {
	Now api.Time `json:"now"`
}

func (s *Server) advanceClock(c *httpapi.Call, advance clockAdvance) (clockReading, error) {
	if s.clock == nil {
		return clockReading{}, api.Errorf(api.InvalidRequest, "this server keeps real time; start it with --manual-clock to advance its clock")
	}
	if advance.Seconds == nil {
		return clockReading{}, api.Errorf(api.InvalidRequest, "advance_seconds is required; 0 reads the clock")
	}
	now, err := s.clock.advance(context.WithoutCancel(c.Context()), *advance.Seconds)
	return clockReading{api.Time{Time: now}}, err
}
