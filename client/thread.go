package client

import (
	"context"
	"iter"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/threadroom/threadroom/api"
)

// Summaries returns thread summaries by root id, omitting roots without replies. It makes one call for
// every [api.MaxSummaryRoots] ids.
func (c *Client) Summaries(ctx context.Context, roomID string, rootIDs ...string) (map[string]api.Summary, error) {
	summaries := map[string]api.Summary{}
	for ids := range slices.Chunk(rootIDs, api.MaxSummaryRoots) {
		query := url.Values{"root_ids": {strings.Join(ids, ",")}}
		found, err := fetch[api.Summaries](ctx, c, call{method: http.MethodGet, path: roomPath(roomID, "thread-summaries"), query: query})
		if err != nil {
			return nil, err
		}
		maps.Copy(summaries, found.Summaries)
	}
	return summaries, nil
}

// Threads reads one page of a room's thread roots, ordered by latest reply.
func (c *Client) Threads(ctx context.Context, roomID string, q api.PageQuery) (api.ThreadPage, error) {
	return fetch[api.ThreadPage](ctx, c, call{method: http.MethodGet, path: roomPath(roomID, "threads"), query: pageValues(q)})
}

// AllThreads yields a room's thread roots that have replies, ordered by latest reply.
func (c *Client) AllThreads(ctx context.Context, roomID string) iter.Seq2[api.Event, error] {
	return paged("", func(cursor string) ([]api.Event, *string, error) {
		page, err := c.Threads(ctx, roomID, api.PageQuery{Cursor: cursor})
		return page.Roots, page.NextCursor, err
	})
}
