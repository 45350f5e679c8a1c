package ops

import (
	"github.com/threadroom/threadroom/internal/agent"
	"github.com/threadroom/threadroom/internal/bus"
	"github.com/threadroom/threadroom/internal/live"
)

type (
	Bus      = bus.Publisher
	BusEntry = bus.Entry
	Sockets  = live.Sockets
	Model    = agent.Model
	Prompt   = agent.Prompt
	Turn     = agent.Message
)

var ErrGone, ErrBackedUp = live.ErrGone, live.ErrBackedUp
