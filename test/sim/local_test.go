package sim

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/threadroom/threadroom/internal/agent"
	"github.com/threadroom/threadroom/internal/bus"
	"github.com/threadroom/threadroom/internal/host/local/delivery"
	"github.com/threadroom/threadroom/internal/table"
	"github.com/threadroom/threadroom/internal/testkit/system"
)

// server is one run of the local server's queues, which some seeds have in place of the
// table's stream and the bus's rules. Each of its jobs is a process, with a process's faults.
type server struct {
	*delivery.Delivery
	table.Table
	sim     *simulation
	name    string
	names   sync.Map
	crashed atomic.Bool
}

func (s *simulation) startServer(name string) {
	srv := &server{sim: s, name: name, Table: s.faulty.Handler(name)}
	for srv.Delivery == nil { // it is started again until the table lets it
		srv.Delivery, _ = delivery.Open(context.Background(), srv, slog.New(slog.DiscardHandler), delivery.Consumer{Name: "consumer", Bus: consumer{srv}})
	}
	s.server.Store(srv)
	srv.Start(delivery.Workers{Relay: srv.Relay, RelayTo: srv.RelayTo, Respond: srv.Respond})
}

// crashServer starts another at once. Requests that are under way go on with the old one.
func (s *simulation) crashServer(_ dice, name string) {
	old := s.server.Load()
	old.crashed.Store(true)
	s.background.Go(func() { old.stopWithin(0) })
	s.startServer(name)
}

func (srv *server) stopWithin(d time.Duration) {
	ctx, cancel := context.WithTimeout(context.Background(), d)
	defer cancel()
	srv.Stop(ctx)
}

func (srv *server) Commit(ctx context.Context, token string, writes []table.Write) error {
	if srv.crashed.Load() {
		return errCrashed
	}
	return srv.Table.Commit(ctx, token, writes)
}

// nameFor tells apart even two jobs that start at one instant for the same work.
func (srv *server) nameFor(about ...any) string {
	name := fmt.Sprint(srv.name, "/", time.Since(srv.sim.began).Nanoseconds(), about)
	for {
		if _, taken := srv.names.LoadOrStore(name, true); !taken {
			return name
		}
		name += "+"
	}
}

func (srv *server) Relay(ctx context.Context, changes []table.Change) []error {
	return srv.relay(ctx, "relay", changes, func(svc *system.System) []error { return svc.Relay(ctx, changes) })
}

func (srv *server) RelayTo(ctx context.Context, bus bus.Publisher, changes []table.Change, late bool) []error {
	return srv.relay(ctx, "consumer", changes, func(svc *system.System) []error { return svc.RelayTo(ctx, bus, changes, late) })
}

func (srv *server) relay(ctx context.Context, to string, changes []table.Change, relay func(*system.System) []error) (results []error) {
	c := srv.sim.invoke(&call{name: srv.nameFor(to, changes[0]), kind: "relay"}, 100*time.Millisecond, func(svc *system.System) error {
		results = relay(svc)
		return nil
	})
	if c.err != nil || ctx.Err() != nil {
		return slices.Repeat([]error{errCrashed}, len(changes))
	}
	return results
}

func (srv *server) Respond(ctx context.Context, request agent.Request) error {
	return srv.sim.respond(ctx, srv.nameFor(request.Trigger.String(), request.Agent), request)
}

// consumer is behind the server's hook URL.
type consumer struct{ *server }

func (c consumer) Publish(_ context.Context, entries []bus.Entry) []error {
	p := &process{sim: c.sim, call: &call{name: c.name}, hazards: hazards{BusFailure: c.sim.currentHazards().BusFailure}}
	return p.publishOutside(entries)
}
