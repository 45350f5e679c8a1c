// Package ops holds the operations of the product. Every entry point, local or
// on Lambda, calls these.
//
// Each checks its own input, and returns an *api.Error for whatever a caller
// should see. Any other error is internal.
package ops

import (
	"cmp"
	"crypto/rand"
	"io"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/threadroom/threadroom/internal/domain"
	"github.com/threadroom/threadroom/internal/store"
	"github.com/threadroom/threadroom/internal/table"
)

// Config is what a Service is made from. Only Table is always needed.
type Config struct {
	Table   table.Table
	Bus     Bus              // without one, hooks stay pending and Relay serves only sockets
	Sockets Sockets          // for Relay and Respond
	Models  map[string]Model // by provider; echo is built in
	Now     func() time.Time
	Rand    io.Reader
	Log     *slog.Logger
	// MuteMessages keeps message.created off the bus.
	MuteMessages bool
}

// Service runs operations. Any number of them can share one table.
type Service struct {
	cfg     Config
	log     *slog.Logger
	store   *store.Store
	turns   turns
	slow    sync.Map      // the ids of connections that have lately kept a broadcast waiting
	posting chan struct{} // holds one value for each connection that is being posted to
	late    bool          // see RelayTo
	serial  atomic.Int64
}

// New returns a Service.
func New(cfg Config) *Service {
	if cfg.Now == nil {
		cfg.Now = time.Now
	}
	s := &Service{
		cfg:     cfg,
		posting: make(chan struct{}, maxPosting),
		log:     cmp.Or(cfg.Log, slog.Default()),
		store:   &store.Store{Table: cfg.Table, Rand: cmp.Or(cfg.Rand, rand.Reader)},
	}
	// From the real clock, so that rooms keep their order across restarts under a manual one.
	s.serial.Store(time.Now().UnixMicro())
	return s
}

func (s *Service) now() domain.Instant { return domain.At(s.cfg.Now()) }
