package main

import (
	"time"

	"github.com/threadroom/threadroom/internal/sweep"
	"github.com/threadroom/threadroom/internal/table"
	"github.com/threadroom/threadroom/internal/table/embedded"
	"github.com/threadroom/threadroom/internal/table/tabletest"
	"github.com/threadroom/threadroom/internal/testkit/system"
)

// sweeper sweeps a table on a clock of its own.
type sweeper struct {
	*system.System
	now time.Time
}

func newSweeper(t table.Table, bus *sink, now time.Time) *sweeper {
	s := &sweeper{now: now}
	s.System = system.New(system.Config{Table: t, Bus: bus, Now: func() time.Time { return s.now }})
	return s
}

// after moves the clock on, and times the sweep, which must close so many rooms.
func (s *sweeper) after(d time.Duration, closures int) time.Duration {
	s.now = s.now.Add(d)
	var done sweep.Report
	took := timed(func() { done = must(s.Sweep(ctx, sweep.Options{})) })
	expect("rooms closed", done.Transitions, closures)
	expect("hooks published", done.Hooks, closures)
	return took
}

func sweeps() []*report {
	const (
		rooms   = 10_000
		due     = rooms / 100
		latency = 10 * time.Millisecond
		target  = 4900 * time.Millisecond / 50
	)
	s, began := newStore(), time.Now()
	durable := func() *sweeper {
		return newSweeper(openEngine(s.snapshot(), embedded.Options{}), new(sink), began.Add(time.Second))
	}
	// With each hour, another hundredth falls due.
	s.timedRooms(tenant, rooms, began, func(i int) int { return 3600 * (1 + i%100) })
	few := durable()
	remote := newSweeper(tabletest.NewMeter(openEngine(s.snapshot(), embedded.Options{NoSync: true}), latency), &sink{latency: latency}, began)
	s.timedRooms(tenant, 100_000, began, func(int) int { return 365 * 86400 })
	many := durable()

	p := compare(11, [2]*sweeper{few, many}, func(s *sweeper) time.Duration { return s.after(time.Hour, due) })
	backlog := remote.after(101*time.Hour, rooms)

	r := newReport("one sweep", "time", "target", "RoomKit, quoted")
	r.add("10,000 rooms, 100 due", ms(p.small), verdict(ms(target), p.small <= target), "4,900 ms")
	r.add("the same with 100,000 more idle rooms", ms(p.large), verdict(ms(target), p.large <= target))
	r.add("10,000 due, at a simulated 10 ms a store or bus call", ms(backlog), verdict("10,000 ms", backlog <= 10*time.Second))
	return []*report{r}
}
