package store_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/threadroom/threadroom/internal/domain"
	"github.com/threadroom/threadroom/internal/store"
	"github.com/threadroom/threadroom/internal/table/tabletest"
)

func TestNoCodeRunsAfterAFailedRead(t *testing.T) {
	faulty := tabletest.NewFaulty(tabletest.Embedded(t), tabletest.Faults{})
	faulty.Script(1, tabletest.IsGet, tabletest.Refuse)
	err := store.New(faulty.Handler("test"), store.Options{}).Exec(t.Context(), func(tx *store.Tx) error {
		t.Errorf("the read returned %v", tx.Channel("acme", "web"))
		return nil
	})
	require.ErrorIs(t, err, tabletest.ErrRefused)
}

func TestAViewCannotWrite(t *testing.T) {
	s := store.New(tabletest.Embedded(t), store.Options{})
	_, err := s.View(t.Context(), func(tx *store.Tx) (bool, error) {
		tx.PutChannel("acme", &domain.Channel{ID: "web"})
		return true, nil
	})
	require.ErrorContains(t, err, "View")
}

func TestAnyOtherPanicGoesThroughAndReleasesTheRoomsLock(t *testing.T) {
	s, ref := store.New(tabletest.Embedded(t), store.Options{}), domain.Ref{Org: "acme", Room: "r"}
	require.PanicsWithValue(t, "a bug", func() {
		_ = s.Exec(t.Context(), func(tx *store.Tx) error { tx.Lock(ref); panic("a bug") })
	})
	require.NoError(t, s.Exec(t.Context(), func(tx *store.Tx) error { tx.Lock(ref); return nil }))
}
