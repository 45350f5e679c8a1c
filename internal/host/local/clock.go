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

// clockKey is the manual clock's item. It is in the table so that, on any engine, it lasts as long as the rooms that it dated.
var clockKey = table.Key{PK: store.LocalPK, SK: "clock"}

// maxTime limits the manual clock, so that every deadline fits in an int64 of Unix nanoseconds.
var maxTime = time.Date(2200, 1, 1, 0, 0, 0, 0, time.UTC)

// clock tells the real time or, if it is manual, a time that only POST /local/clock moves.
type clock struct {
	manual    bool
	engine    table.Table
	advancing sync.Mutex
	micros    atomic.Int64 // the manual time
}

func (c *clock) now() time.Time {
	if c.manual {
		return time.UnixMicro(c.micros.Load())
	}
	return time.Now()
}

// load reads the manual time that an earlier run stored, and makes sure that time does not go back from it.
func (c *clock) load(ctx context.Context) error {
	var micros int64
	items, err := c.engine.Get(ctx, []table.Key{clockKey})
	item, found := items[clockKey]
	if found {
		micros, err = strconv.ParseInt(string(item.Data), 10, 64)
	}
	switch stored := time.UnixMicro(micros); {
	case err != nil:
		return fmt.Errorf("read the manual clock: %w", err)
	case c.manual && found:
		c.micros.Store(micros)
	case c.manual:
		return c.set(ctx, time.Now().UnixMicro())
	case stored.After(time.Now()):
		return ConfigError{fmt.Errorf("this store's manual clock was advanced to %s, which is still in the future: "+
			"start with --manual-clock, wait until then, or use a new store (--data or --table)", stored.UTC().Format(time.RFC3339))}
	case found: // delete it, or a later manual clock would start before this run's writes
		if err := c.engine.Commit(ctx, rand.Text(), []table.Write{{Op: table.Delete, Item: table.Item{Key: clockKey}, IfRev: table.AnyRev}}); err != nil {
			return fmt.Errorf("remove the manual clock: %w", err)
		}
	}
	return nil
}

// set stores the manual time before now returns it, so that a restart never takes time back.
func (c *clock) set(ctx context.Context, micros int64) error {
	rev := rand.Text()
	item := table.Item{Key: clockKey, Format: 1, Rev: rev, Data: strconv.AppendInt(nil, micros, 10)}
	if err := c.engine.Commit(ctx, rev, []table.Write{{Op: table.Put, Item: item, IfRev: table.AnyRev}}); err != nil {
		return fmt.Errorf("store the manual clock: %w", err)
	}
	c.micros.Store(micros)
	return nil
}

type clockAdvance struct {
	Seconds *float64 `json:"advance_seconds"`
}

type clockReading struct {
	Now api.Time `json:"now"`
}

// advance serves POST /local/clock.
func (c *clock) advance(call *httpapi.Call, by clockAdvance) (clockReading, error) {
	c.advancing.Lock()
	defer c.advancing.Unlock()
	switch {
	case !c.manual:
		return clockReading{}, api.Errorf(api.InvalidRequest, "this server keeps real time; start it with --manual-clock to advance its clock")
	case by.Seconds == nil:
		return clockReading{}, api.Errorf(api.InvalidRequest, "advance_seconds is required; 0 reads the clock")
	case *by.Seconds < 0:
		return clockReading{}, api.Errorf(api.InvalidRequest, "advance_seconds must be 0 or more: the clock never goes back")
	case *by.Seconds > maxTime.Sub(c.now()).Seconds():
		return clockReading{}, api.Errorf(api.InvalidRequest, "advance_seconds is too large: the clock stops at the year %d", maxTime.Year())
	}
	whole, fraction := math.Modf(*by.Seconds)
	err := c.set(context.WithoutCancel(call.Context()), c.micros.Load()+int64(whole)*1e6+int64(math.Round(fraction*1e6)))
	return clockReading{api.Time{Time: c.now()}}, err
}
