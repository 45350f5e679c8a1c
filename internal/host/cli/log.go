package cli

import (
	"context"
	"fmt"
	"iter"

	"github.com/threadroom/threadroom/api"
	"github.com/threadroom/threadroom/client"
)

func fullPage() *api.Whole { return new(api.Whole(api.MaxPageLimit)) }

// logFrom yields a room's events from index start up to room.EventCount. It yields an error if one is missing.
func logFrom(ctx context.Context, c *client.Client, room api.Room, start int64) iter.Seq2[api.Event, error] {
	return func(yield func(api.Event, error) bool) {
		if start >= room.EventCount {
			return
		}
		query := api.EventQuery{BeforeIndex: new(api.Whole(room.EventCount)), Limit: fullPage()}
		if start > 0 {
			query.AfterIndex = new(api.Whole(start - 1))
		}
		next := start
		for event, err := range c.AllEvents(ctx, room.ID, query) {
			if err == nil && event.Index != next {
				break
			}
			if !yield(event, err) || err != nil {
				return
			}
			next++
		}
		if next < room.EventCount {
			yield(api.Event{}, fmt.Errorf("the log of room %q lacks event #%d", room.ID, next))
		}
	}
}
