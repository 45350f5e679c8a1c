package store_test

import (
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"

	"github.com/threadroom/threadroom/internal/domain"
	"github.com/threadroom/threadroom/internal/store"
	"github.com/threadroom/threadroom/internal/table/tabletest"
)

func TestNoCodeRunsAfterAFailedRead(t *testing.T) {
	faulty := tabletest.NewFaulty(tabletest.NewMemory(), tabletest.Faults{})
	faulty.Script(1, tabletest.IsGet, tabletest.Refuse)
	err := store.New(faulty.Handler("test"), store.Options{}).Exec(t.Context(), func(tx *store.Tx) error {
		t.Errorf("the read returned %v", tx.Channel("acme", "web"))
		return nil
	})
	require.ErrorIs(t, err, tabletest.ErrRefused)
}

func TestAViewCannotWrite(t *testing.T) {
	s := store.New(tabletest.NewMemory(), store.Options{})
	_, err := s.View(t.Context(), func(tx *store.Tx) (bool, error) {
		tx.PutChannel("acme", &domain.Channel{ID: "web"})
		return true, nil
	})
	require.ErrorContains(t, err, "View")
}

func TestAnyOtherPanicGoesThroughAndReleasesTheRoomsLock(t *testing.T) {
	s, ref := store.New(tabletest.NewMemory(), store.Options{}), domain.Ref{Org: "acme", Room: "r"}
	require.PanicsWithValue(t, "a bug", func() {
		_ = s.Exec(t.Context(), func(tx *store.Tx) error { tx.Lock(ref); panic("a bug") })
	})
	require.NoError(t, s.Exec(t.Context(), func(tx *store.Tx) error { tx.Lock(ref); return nil }))
}

// The relay depends on this: it drops a change whose item is confirmed to be absent.
func TestACheckWhoseResponseIsLostConfirmsNothing(t *testing.T) {
	for name, fault := range map[string]tabletest.Fault{"the request is lost": tabletest.LostBefore, "the refusal is lost": tabletest.LostAfter} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				faulty := tabletest.NewFaulty(tabletest.NewMemory(), tabletest.Faults{})
				reader, writer := store.New(faulty.Handler("reader"), store.Options{}), store.New(faulty.Handler("writer"), store.Options{})
				lost := faulty.Script(1, func(c tabletest.Call) bool { return c.Handler == "reader" && tabletest.IsCommit(c) }, fault)
				key := store.ChannelKey("acme", "web")

				found, err := reader.View(t.Context(), func(tx *store.Tx) (bool, error) {
					if tx.Exists(key) {
						return true, nil
					}
					tx.ValidateAtCommit(key)
					return false, writer.Exec(t.Context(), func(tx *store.Tx) error {
						tx.PutChannel("acme", &domain.Channel{ID: "web"})
						return nil
					})
				})

				require.NoError(t, err)
				require.True(t, lost())
				require.True(t, found, "the item appeared before the check, and was still reported absent")
			})
		})
	}
}
