// Package local runs the whole product in one process. The handlers and the
// operations are those that run on AWS; this package stands in for the services
// between them: the schedule, the table's stream, the bus and the WebSocket API.
package local

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/threadroom/threadroom/internal/agent"
	"github.com/threadroom/threadroom/internal/edge/socket"
	"github.com/threadroom/threadroom/internal/host/local/delivery"
	"github.com/threadroom/threadroom/internal/live"
	"github.com/threadroom/threadroom/internal/relay"
	"github.com/threadroom/threadroom/internal/rooms"
	"github.com/threadroom/threadroom/internal/store"
	"github.com/threadroom/threadroom/internal/sweep"
	"github.com/threadroom/threadroom/internal/table"
	"github.com/threadroom/threadroom/internal/table/embedded"
)

const (
	startTimeout = 15 * time.Second // for the endpoints to answer
	stopTimeout  = 5 * time.Second  // for each stage of a shutdown
)

// Server is a running local server.
type Server struct {
	cfg Config
	url string
	log *slog.Logger // throttled, for work that repeats

	engine  table.Table
	release func() error // closes the engine
	clock   *manualClock // nil in real time

	rooms   *rooms.Service
	frames  socket.Handler
	sweeper sweep.Sweeper

	recent   recent
	sockets  *sockets
	delivery *delivery.Delivery

	http      *http.Server
	unused    sync.Map // connections that have yet to send a request
	stopLoops context.CancelFunc
	loops     sync.WaitGroup
	close     func() error
}

// Start returns once the server is listening. The context bounds only the start.
func Start(ctx context.Context, cfg Config) (*Server, error) {
	cfg = cfg.withDefaults()
	if err := cfg.check(); err != nil {
		return nil, ConfigError{err}
	}
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()

	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", cfg.Listen)
	if err != nil {
		return nil, fmt.Errorf("%w; choose another address with --listen", err)
	}
	s := &Server{cfg: cfg, url: baseURL(listener), log: throttle(cfg.Log)}
	if s.engine, s.release, err = openEngine(ctx, cfg); err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	if err := s.wire(ctx); err != nil {
		return nil, errors.Join(err, s.release(), listener.Close())
	}
	s.run(context.WithoutCancel(ctx), listener)
	return s, nil
}

// URL returns the server's address, such as http://127.0.0.1:8080.
func (s *Server) URL() string { return s.url }

// Close finishes the requests under way, delivers what they owe to sockets,
// agents and hooks, and releases the store. It waits a few seconds at most for each.
func (s *Server) Close() error { return s.close() }

func baseURL(listener net.Listener) string {
	addr := *listener.Addr().(*net.TCPAddr)
	if addr.IP.IsUnspecified() {
		addr.IP = net.IPv4(127, 0, 0, 1)
	}
	return "http://" + addr.String()
}

func (s *Server) wire(ctx context.Context) (err error) {
	if s.cfg.ManualClock {
		s.clock, err = loadClock(ctx, s.engine)
	} else {
		err = retireClock(ctx, s.engine)
	}
	if err != nil {
		return err
	}
	consumers, err := s.consumers(ctx)
	if err != nil {
		return err
	}
	// Reading a long backlog is no failure of an endpoint to answer.
	ctx = context.WithoutCancel(ctx)
	if s.delivery, err = delivery.Open(ctx, s.engine, s.log, consumers...); err != nil {
		return err
	}
	s.sockets = newSockets()
	if file, ok := s.engine.(*embedded.Table); ok {
		if err := file.DrainOldStream(func(changes []table.Change) error { return s.delivery.Enqueue(ctx, changes) }); err != nil {
			return fmt.Errorf("take over the deliveries that an earlier release left: %w", err)
		}
	} else {
		s.delivery.DeleteSingly()
	}
	s.startOperations()
	return nil
}

// startOperations builds what the six Lambda functions hold on AWS, all on one store.
func (s *Server) startOperations() {
	t, models := s.delivery.Watch(s.engine), s.cfg.Models
	if s.cfg.Wrap != nil {
		t = s.cfg.Wrap(t)
	}
	if models == nil {
		models = environmentModels()
	}
	st, events := store.New(t, store.Options{Now: s.now, Log: s.log}), localBus{s}
	changes, broadcaster := relay.Relay{Store: st}, live.NewBroadcaster(st, s.sockets, s.log)
	s.rooms = rooms.New(st, events, s.log)
	s.frames = socket.Handler{Rooms: s.rooms, Connections: live.Connections{Store: st}, Log: s.cfg.Log}
	s.sweeper = sweep.Sweeper{Store: st, Bus: events, Relay: changes, Log: s.log}
	s.delivery.Start(delivery.Workers{
		Relay: func(ctx context.Context, batch []table.Change) []error {
			return changes.ToBusAndSockets(ctx, events, broadcaster, batch)
		},
		RelayTo: changes.ToBus,
		Respond: agent.Responder{Store: st, Rooms: s.rooms, Sockets: broadcaster, Models: models, Log: s.log}.Respond,
	})
}

func (s *Server) now() time.Time {
	if s.clock != nil {
		return s.clock.now()
	}
	return time.Now()
}

func (s *Server) run(ctx context.Context, listener net.Listener) {
	s.http = &http.Server{
		Handler:           s.handler(),
		ReadHeaderTimeout: 10 * time.Second,
		MaxHeaderBytes:    64 << 10,
		ReadTimeout:       time.Minute,
		IdleTimeout:       2 * time.Minute,
		ErrorLog:          slog.NewLogLogger(s.cfg.Log.Handler(), slog.LevelWarn),
		ConnState:         s.trackUnused,
	}
	s.http.RegisterOnShutdown(s.closeUnused)
	s.close = sync.OnceValue(s.shutdown)

	ctx, s.stopLoops = context.WithCancel(ctx)
	s.loops.Go(func() {
		if err := s.http.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			s.log.ErrorContext(ctx, "the server stopped listening", "error", err)
		}
	})
	s.loops.Go(func() { every(ctx, expireInterval, s.expire) })
	if s.clock == nil {
		s.loops.Go(func() { every(ctx, sweepInterval, s.scheduledSweep) })
	}
}

// trackUnused notes the spare connections that browsers and pools open, for
// each of which Shutdown would wait five seconds.
func (s *Server) trackUnused(conn net.Conn, state http.ConnState) {
	if state == http.StateNew {
		s.unused.Store(conn, nil)
	} else {
		s.unused.Delete(conn)
	}
}

func (s *Server) closeUnused() {
	for conn := range s.unused.Range {
		_ = conn.(net.Conn).Close()
	}
}

// shutdown stops each part only after those that feed it.
func (s *Server) shutdown() error {
	stage := func(steps ...func(context.Context)) {
		ctx, cancel := context.WithTimeout(context.Background(), stopTimeout)
		defer cancel()
		for _, step := range steps {
			step(ctx)
		}
	}
	stage(func(ctx context.Context) {
		if s.http.Shutdown(ctx) != nil {
			_ = s.http.Close()
		}
	})
	s.stopLoops()
	s.loops.Wait()
	stage(s.delivery.StopAgents)
	stage(s.delivery.CatchUp, s.sockets.close)
	stage(s.delivery.Stop)
	return s.release()
}
