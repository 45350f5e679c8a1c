package sim

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/threadroom/threadroom/api"
	"github.com/threadroom/threadroom/internal/access"
	"github.com/threadroom/threadroom/internal/domain"
	"github.com/threadroom/threadroom/internal/sweep"
	"github.com/threadroom/threadroom/internal/table/tabletest"
)

const (
	// The sweep function's settings.
	lookahead    = 125 * time.Second
	sweepTimeout = 140 * time.Second

	indexLag  = time.Second
	farAhead  = 2 * time.Minute
	tolerance = 2 * time.Second
)

// A lull is the time from one message to the next, in which a room's deadlines stand still.
type lull struct {
	room        api.Room
	from, until time.Time
}

func (l lull) deadlines() map[string]time.Time {
	t := l.room.Timers
	after := func(seconds api.Whole) time.Time { return t.LastActivityAt.Add(time.Duration(seconds) * time.Second) }
	return map[string]time.Time{
		api.BusRoomPaused:      after(*t.InactiveAfterSeconds),
		api.BusRoomClosingSoon: after(*t.ClosedAfterSeconds - *t.WarnBeforeCloseSeconds),
		api.BusRoomClosed:      after(*t.ClosedAfterSeconds),
	}
}

func TestTimersArePunctual(t *testing.T) {
	lateness := map[string][]time.Duration{}
	for seed := range someSeeds() {
		withFleet(t, tabletest.Faults{Seed: seed, Latency: storeCall, HalfVisible: true, IndexLag: indexLag}, func(t *testing.T, f *fleet) {
			ticks := drawTicks(newDice(seed, "ticks"), 30)
			lulls := make([][]lull, 12)
			var all sync.WaitGroup
			for i, tick := range ticks {
				all.Go(func() {
					time.Sleep(time.Until(tick))
					ctx, cancel := context.WithTimeout(t.Context(), sweepTimeout)
					defer cancel()
					_, err := f.handler("sweep", i).Sweep(ctx, sweep.Options{Lookahead: lookahead, Grace: 25 * time.Second})
					assert.NoError(t, err)
					assert.NoError(t, ctx.Err())
				})
			}
			for i := range lulls {
				ref := f.createRoom(t, fmt.Sprint("room-", i), nil)
				all.Go(func() { lulls[i] = f.converse(t, ref, ticks[len(ticks)-1]) })
			}
			all.Wait()
			for _, l := range slices.Concat(lulls...) {
				f.checkLull(t, l, ticks, lateness)
			}
		})
	}
	for _, detailType := range []string{api.BusRoomPaused, api.BusRoomClosingSoon, api.BusRoomClosed} {
		require.NotEmpty(t, lateness[detailType])
		t.Log("simulated time from a far deadline until", detailType, "is on the bus:", spread(lateness[detailType]))
	}
}

func TestASweepFindsRoomsWhoseIndexEntriesAreOnTheMove(t *testing.T) {
	withFleet(t, tabletest.Faults{Seed: 1, IndexLag: indexLag}, func(t *testing.T, f *fleet) {
		rooms, svc := make([]domain.Ref, 30), f.handler("api")
		for i := range rooms {
			rooms[i] = f.createRoom(t, fmt.Sprint("room-", i), &api.Timers{ClosedAfterSeconds: api.Seconds(130)})
		}
		time.Sleep(100 * time.Second)
		for _, ref := range rooms {
			_, err := svc.Send(t.Context(), access.Backend(ref.Org), ref.Room, api.Outbound{ChannelID: "web", Content: api.Text("hi")})
			require.NoError(t, err)
		}
		time.Sleep(31 * time.Second)
		for _, ref := range rooms {
			_, err := svc.CheckTimers(t.Context(), access.Backend(ref.Org), ref.Room) // which moves the entry on to the new deadline
			require.NoError(t, err)
		}
		time.Sleep(indexLag / 2)
		_, err := f.handler("sweep").Sweep(t.Context(), sweep.Options{Lookahead: lookahead})
		require.NoError(t, err)
		f.requireClosedOnce(t, len(rooms))
	})
}

// drawTicks favours the ends of each minute, which put ticks furthest apart and closest together.
func drawTicks(d dice, minutes int) (ticks []time.Time) {
	for minute := range minutes {
		offset := pick(d, d.upTo(time.Millisecond), time.Minute-d.upTo(time.Millisecond), d.upTo(time.Minute))
		ticks = append(ticks, time.Now().Add(time.Duration(minute)*time.Minute+offset))
	}
	return ticks
}

// converse sends messages, which move a room's deadlines later, and now and then
// sets new timers, which can move them earlier. It goes on until the room closes.
func (f *fleet) converse(t *testing.T, ref domain.Ref, end time.Time) (lulls []lull) {
	d, svc := newDice(f.seed, ref.Room), f.handler(ref.Room)
	for {
		if time.Sleep(d.upTo(pick(d, time.Minute, 6*time.Minute))); time.Now().After(end) {
			return lulls
		}
		began := time.Now()
		_, err := svc.Inbound(t.Context(), access.Backend(org), api.Inbound{RoomID: &ref.Room, ChannelID: "web", SenderID: new("ann"), Content: api.Text("hi")})
		if err != nil {
			assert.ErrorIs(t, err, api.RoomClosed)
			return lulls
		}
		if len(lulls) > 0 {
			lulls[len(lulls)-1].until = began
		}
		if len(lulls) == 0 || d.chance(0.3) {
			seconds := func() int64 { return pick(d, 121, 5+d.Int64N(115), 121+d.Int64N(120)) }
			warning := 5 + d.Int64N(100)
			_, err = svc.SetTimers(t.Context(), access.Backend(ref.Org), ref.Room, api.Timers{
				InactiveAfterSeconds: api.Seconds(seconds()), ClosedAfterSeconds: api.Seconds(seconds() + warning),
				WarnBeforeCloseSeconds: api.Seconds(warning), ResumeOnMessage: true,
			})
			assert.NoError(t, err)
		}
		room, err := f.direct.Room(t.Context(), access.Backend(ref.Org), ref.Room)
		assert.NoError(t, err)
		lulls = append(lulls, lull{room, time.Now(), end})
	}
}

func (f *fleet) checkLull(t *testing.T, l lull, ticks []time.Time, lateness map[string][]time.Duration) {
	heard := map[string]hook{}
	for _, h := range slices.Backward(f.hooks) {
		if h.RoomID == l.room.ID && h.Reason == api.ReasonTimer && h.Room.Timers.LastActivityAt.Equal(l.room.Timers.LastActivityAt.Time) {
			heard[h.detailType] = h
		}
	}
	next := slices.IndexFunc(ticks, func(tick time.Time) bool { return tick.After(l.from.Add(indexLag)) })
	for detailType, deadline := range l.deadlines() {
		about := fmt.Sprintf("seed %d: %s of %s, stored at %s for %s", f.seed, detailType, l.room.ID, l.from.Format(time.StampMilli), deadline.Format(time.StampMilli))
		h, fired := heard[detailType]
		require.True(t, !fired || h.OccurredAt.After(deadline), "%s: early", about)

		far, latest := deadline.Sub(l.from) >= farAhead, deadline.Add(tolerance)
		if next < 0 {
			continue
		} else if !far && ticks[next].After(deadline) {
			latest = ticks[next].Add(tolerance)
		}
		if closed, superseded := heard[api.BusRoomClosed]; !fired && superseded {
			h = closed
		} else if !fired {
			require.True(t, l.until.Before(latest), "%s: never fired", about)
			continue
		}
		require.False(t, h.heard.After(latest), "%s: heard %v after it", about, h.heard.Sub(deadline))
		if far && fired {
			lateness[detailType] = append(lateness[detailType], h.heard.Sub(deadline))
		}
	}
}
