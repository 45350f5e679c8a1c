// Package smoke tests a deployment through its public API.
package smoke

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v7"

	"github.com/threadroom/threadroom/api"
	"github.com/threadroom/threadroom/client"
)

// The channels of the throwaway tenant.
const (
	web  = "web"
	line = "line"
	echo = "echo"
)

const (
	// checkTimeout allows for the slowest check, which waits for a schedule that fires at some point in each minute.
	checkTimeout = 150 * time.Second
	pollInterval = 250 * time.Millisecond
)

// Result is the outcome of one check.
type Result struct {
	Check  string
	Proves string
	Took   time.Duration
	Err    error
}

type check struct {
	name, proves string
	run          func(context.Context) error
}

type run struct {
	client      *client.Client
	interrupted context.Context
	report      func(Result)
	channels    []string // recorded before they are created, in case the response is lost
	rooms       []string
}

// Run runs and reports each check. It then deletes every room of the client's tenant, so nothing else
// may use that tenant.
func Run(ctx context.Context, c *client.Client, report func(Result)) (err error) {
	// Fail early on a wrong URL or wrong credentials, while there is nothing to clean up.
	if _, err := c.Channels(ctx, api.PageQuery{}); err != nil {
		return err
	}
	r := &run{client: c, interrupted: ctx, report: report}
	defer func() {
		cleanup := r.runCheck(check{"cleanup", "the tenant's rooms and channels are deleted", r.cleanUp})
		err = errors.Join(err, cleanup, ctx.Err())
	}()
	if err := r.runCheck(check{"channels", "channels are registered", r.register}); err != nil {
		return err
	}
	var failed []string
	for _, check := range r.checks() {
		if ctx.Err() != nil {
			break
		}
		if r.runCheck(check) != nil {
			failed = append(failed, check.name)
		}
	}
	if len(failed) > 0 {
		return fmt.Errorf("these checks failed: %s", strings.Join(failed, ", "))
	}
	return nil
}

// runCheck runs a check with a context that an interrupt does not cancel. A cancelled request could
// still create its room after the cleanup had listed the rooms.
func (r *run) runCheck(c check) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(r.interrupted), checkTimeout)
	defer cancel()
	start := time.Now()
	err := c.run(ctx)
	r.report(Result{Check: c.name, Proves: c.proves, Took: time.Since(start), Err: err})
	return err
}

// await polls until done returns true. On AWS, indexes, streams and schedules all take effect after a delay.
func (r *run) await(ctx context.Context, what string, done func() (bool, error)) error {
	waitCtx, cancel := r.interruptible(ctx)
	defer cancel()
	_, err := backoff.Retry(waitCtx, func() (any, error) {
		if ok, err := done(); ok || err != nil && ctx.Err() == nil {
			return nil, backoff.Permanent(err)
		}
		return nil, errors.New("not done yet")
	}, backoff.WithBackOff(backoff.NewConstantBackOff(pollInterval)))
	if err != nil && ctx.Err() != nil {
		return fmt.Errorf("waited %s for %s", checkTimeout, what)
	}
	return backoff.LastError(err)
}

// interruptible returns a copy of a check's context that an interrupt does cancel.
func (r *run) interruptible(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	context.AfterFunc(r.interrupted, cancel)
	return ctx, cancel
}

func (r *run) register(ctx context.Context) error {
	for id, spec := range map[string]api.ChannelSpec{
		web:  {Type: "websocket"},
		line: {Type: "smoke"}, // a type that no bridge's rule matches
		echo: {Type: "ai", Agent: &api.Agent{Provider: api.ProviderEcho}},
	} {
		r.channels = append(r.channels, id)
		if _, err := r.client.PutChannel(ctx, id, spec); err != nil {
			return err
		}
	}
	return nil
}

func (r *run) createRoom(ctx context.Context, id string) (api.Room, error) {
	r.rooms = append(r.rooms, id)
	return r.client.CreateRoom(ctx, api.NewRoom{RoomID: &id})
}

func (r *run) cleanUp(ctx context.Context) error {
	var errs []error
	for room, err := range r.client.AllRooms(ctx, api.RoomQuery{}) { // also finds a routed room whose id was in a lost response
		if err != nil {
			errs = append(errs, err)
		} else {
			r.rooms = append(r.rooms, room.ID)
		}
	}
	slices.Sort(r.rooms)
	for _, id := range slices.Compact(r.rooms) {
		err := r.client.DeleteRoom(ctx, id, true)
		if errors.Is(err, api.Unavailable) { // a retry is safe here, because nobody reuses the id
			err = r.client.DeleteRoom(ctx, id, true)
		}
		if err != nil && !errors.Is(err, api.RoomNotFound) {
			errs = append(errs, fmt.Errorf("room %s is left: %w", id, err))
		}
	}
	for _, id := range r.channels {
		if err := r.client.DeleteChannel(ctx, id); err != nil && !errors.Is(err, api.ChannelNotFound) {
			errs = append(errs, fmt.Errorf("channel %s is left: %w", id, err))
		}
	}
	return errors.Join(errs...)
}
