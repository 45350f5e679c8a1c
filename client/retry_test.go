package client_test

import (
	"context"
	"encoding/json"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/threadroom/threadroom/api"
	"github.com/threadroom/threadroom/client"
)

func second[T any](_ T, err error) error { return err }

func TestOnlyCallsThatAreSafeToRepeatFollowAnUnknownOutcome(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx := t.Context()
		type calls map[string]func(*client.Client) error
		safe := calls{
			"read":    func(c *client.Client) error { return second(c.Room(ctx, "r")) },
			"send":    func(c *client.Client) error { return second(c.Send(ctx, "r", api.Outbound{Message: hello})) },
			"inbound": func(c *client.Client) error { return second(c.Inbound(ctx, api.Inbound{Message: hello})) },
			"batch": func(c *client.Client) error {
				return second(c.SendBatch(ctx, "r", api.Batch{Events: []api.Outbound{{}}}))
			},
			"create unnamed": func(c *client.Client) error { return second(c.CreateRoom(ctx, api.NewRoom{})) },
			"close":          func(c *client.Client) error { return second(c.CloseRoom(ctx, "r")) },
			"delete event":   func(c *client.Client) error { return second(c.DeleteEvent(ctx, "r", "e")) },
		}
		unsafe := calls{
			"create named": func(c *client.Client) error { return second(c.CreateRoom(ctx, api.NewRoom{RoomID: new("r")})) },
			"edit":         func(c *client.Client) error { return second(c.EditEvent(ctx, "r", "e", api.Text("x"))) },
			"delete room":  func(c *client.Client) error { return c.DeleteRoom(ctx, "r", true) },
			"check timers": func(c *client.Client) error { return second(c.CheckAllTimers(ctx)) },
			"clock":        func(c *client.Client) error { return second(c.AdvanceClock(ctx, time.Second)) },
		}
		for _, doubt := range []step{problem(api.Unavailable), broken, answer(504, `{"message":"Timeout"}`)} {
			for name, call := range safe {
				c, s := play(t, doubt, ok)
				require.NoError(t, call(c), name)
				require.Equal(t, s.bodies[0], s.bodies[1], name)
			}
			for name, call := range unsafe {
				c, s := play(t, doubt, ok)
				require.ErrorIs(t, call(c), api.Unavailable, name)
				require.Len(t, s.requests, 1, name)
			}
		}
		for name, call := range unsafe {
			c, _ := play(t, problem(api.Busy), down, answer(429, `{"message":"Too Many Requests"}`), ok)
			require.NoError(t, call(c), name)
		}
	})
}

func TestARefusalIsFinal(t *testing.T) {
	for _, code := range []api.Code{api.RoomClosed, api.RateLimited, api.Internal, api.Unauthorized} {
		c, s := play(t, problem(code), ok)
		require.ErrorIs(t, second(c.Send(t.Context(), "r", api.Outbound{Message: hello})), code)
		require.Len(t, s.requests, 1)
	}
}

func TestDoubtOutlivesLaterFailures(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for _, later := range []step{problem(api.Busy), down, answer(403, `{"message":"Forbidden"}`)} {
			c, _ := play(t, broken, later)
			err := second(c.Send(t.Context(), "r", api.Outbound{Message: hello}))
			require.ErrorIs(t, err, api.Unavailable)
			require.NotErrorIs(t, err, api.Busy)
		}
		c, s := play(t, problem(api.Busy))
		require.ErrorIs(t, second(c.Send(t.Context(), "r", api.Outbound{Message: hello})), api.Busy)
		require.Len(t, s.requests, 5)
	})
}

func TestRetryAfterIsHonoured(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		date := time.Now().Add(20 * time.Second)
		c, s := play(t, problem(api.Busy, "Retry-After", "7"), answer(429, "", "Retry-After", date.UTC().Format(http.TimeFormat)), ok)
		require.NoError(t, second(c.Room(t.Context(), "r")))
		require.WithinRange(t, s.times[1], s.times[0].Add(7*time.Second), s.times[0].Add(8*time.Second))
		require.WithinRange(t, s.times[2], date, date.Add(time.Second))
	})
}

func TestAWaitEndsWithTheContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		c, _ := play(t, problem(api.Busy, "Retry-After", "3600"), problem(api.Busy, "Retry-After", "30"))
		require.ErrorIs(t, second(c.Room(t.Context(), "r")), api.Busy)
		ctx, cancel := context.WithTimeout(t.Context(), 10*time.Second)
		defer cancel()
		require.ErrorIs(t, second(c.Room(ctx, "r")), api.Busy)
		require.Zero(t, time.Since(start), "a wait that cannot lead anywhere is not begun")

		ctx, cancel = context.WithCancel(t.Context())
		time.AfterFunc(time.Second, cancel)
		err := second(c.Room(ctx, "r"))
		require.ErrorIs(t, err, context.Canceled)
		require.ErrorIs(t, err, api.Busy)
		require.Equal(t, time.Second, time.Since(start))
	})
}

func TestACallDoesNotMistakeItsOwnWorkForSomebodyElses(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, duplicate := t.Context(), answer(200, `{"duplicate":true}`)
		c, _ := play(t, broken, duplicate)
		sent, err := c.Inbound(ctx, api.Inbound{Message: hello})
		require.NoError(t, err)
		require.False(t, sent.Duplicate)
		require.Equal(t, client.WarnRetried, sent.Warnings[0].Code)

		keyed := hello
		keyed.IdempotencyKey = "mine"
		for _, out := range []api.Outbound{{Message: keyed}, {Message: hello, TriggerEventID: "e"}} {
			c, _ = play(t, broken, duplicate)
			sent, err = c.Send(ctx, "r", out)
			require.NoError(t, err)
			require.True(t, sent.Duplicate)
			require.Equal(t, client.WarnRetried, sent.Warnings[0].Code)

			c, _ = play(t, problem(api.Busy), duplicate)
			sent, err = c.Send(ctx, "r", out)
			require.NoError(t, err)
			require.Equal(t, api.Sent{Duplicate: true}, sent)
		}

		c, s := play(t, broken, problem(api.RoomExists), answer(200, `{"status":"active"}`))
		room, err := c.CreateRoom(ctx, api.NewRoom{})
		require.NoError(t, err)
		require.Equal(t, api.Active, room.Status)
		require.Contains(t, s.bodies[0], s.requests[2].URL.Path[len("/v1/rooms/"):])

		c, _ = play(t, broken, problem(api.ChannelNotFound))
		require.NoError(t, c.DeleteChannel(ctx, "web"))
		require.ErrorIs(t, c.DeleteChannel(ctx, "web"), api.ChannelNotFound)
	})
}

func TestEachEventOfABatchGetsAKeyAndTheCallersValuesStay(t *testing.T) {
	c, s := play(t, answer(200, `{"results":[{"duplicate":true},{"duplicate":true},{"duplicate":true}]}`))
	batch := api.Batch{Events: []api.Outbound{{Message: hello}, {IdempotencyKey: "mine"}, {Message: hello}}}
	keys := map[string]bool{}
	for i := range 2 {
		sent, err := c.SendBatch(t.Context(), "r", batch)
		require.NoError(t, err)
		require.Equal(t, []bool{false, true, false}, []bool{sent.Results[0].Duplicate, sent.Results[1].Duplicate, sent.Results[2].Duplicate})
		var got api.Batch
		require.NoError(t, json.Unmarshal([]byte(s.bodies[i]), &got))
		for _, event := range got.Events {
			keys[event.IdempotencyKey] = true
		}
	}
	require.Len(t, keys, 5)
	require.True(t, keys["mine"])
	require.Empty(t, batch.Events[0].IdempotencyKey)
}
