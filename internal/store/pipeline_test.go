package store_test

import (
	"context"
	"errors"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/threadroom/threadroom/api"
	"github.com/threadroom/threadroom/internal/domain"
	"github.com/threadroom/threadroom/internal/store"
	"github.com/threadroom/threadroom/internal/table"
	"github.com/threadroom/threadroom/internal/table/tabletest"
)

// doomed is a table on which whatever a pipeline reads then fails to reach the disk.
type doomed struct{ table.Table }

func (d doomed) Get(ctx context.Context, keys []table.Key) (map[table.Key]table.Item, error) {
	if p := table.PipelineOf(ctx); p != nil {
		p.Unflushed = d
	}
	return d.Table.Get(ctx, keys)
}

func (doomed) Wait(context.Context) error {
	return &table.Outage{Notice: "the disk is full", Cause: errors.ErrUnsupported}
}

func TestNoAnswerRestsOnACommitThatNeverReachedTheDisk(t *testing.T) {
	s, ref := store.New(doomed{tabletest.NewMemory()}, store.Options{}), domain.Ref{Org: "acme", Room: "r"}
	for _, answer := range []error{nil, api.RoomClosed} { // a duplicate, and a refusal
		err := s.Exec(t.Context(), func(tx *store.Tx) error {
			tx.Lock(ref)
			tx.Head(ref)
			return answer
		})
		require.ErrorIs(t, err, api.Unavailable)
		require.ErrorContains(t, err, "the disk is full")
	}
}

func TestACommitThatSucceededIsNeverMadeAgain(t *testing.T) {
	s, ref := store.New(doomed{tabletest.NewMemory()}, store.Options{}), domain.Ref{Org: "acme", Room: "r"}
	require.NoError(t, s.Exec(t.Context(), func(tx *store.Tx) error {
		tx.Lock(ref)
		tx.Head(ref)
		tx.PutHead(tx.NewHead(ref))
		return nil
	}))
}
