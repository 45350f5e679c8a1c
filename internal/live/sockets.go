package live

import (
	"context"
	"errors"
)

// Sockets reaches open connections: through API Gateway, or in the local server.
type Sockets interface {
	// Post sends one text message. It can return [ErrGone] or [ErrBackedUp].
	Post(ctx context.Context, connectionID string, frame []byte) error
	// Hangup closes a connection. It succeeds if the connection is already closed.
	Hangup(ctx context.Context, connectionID string) error
}

var (
	// ErrGone means that a connection has closed, or has not finished opening.
	ErrGone = errors.New("the connection is gone")
	// ErrBackedUp means that a connection accepts no more frames for now.
	ErrBackedUp = errors.New("the connection is backed up")
)
