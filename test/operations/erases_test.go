package operations_test

import (
	"context"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/threadroom/threadroom/internal/table"
)

// erasing notes whether the latest commit told the engine to remove old versions.
type erasing struct {
	table.Table
	latest bool
}

func (e *erasing) Commit(ctx context.Context, token string, writes []table.Write) error {
	e.latest = slices.ContainsFunc(writes, func(w table.Write) bool { return w.Erases })
	return e.Table.Commit(ctx, token, writes)
}

func TestOnlyEditsAndDeletesMakeTheEngineRewriteARoom(t *testing.T) {
	engine := new(erasing)
	simulate(t, func(r *rig) {
		root := r.say("ann", "root", "")
		require.False(r.t, engine.latest)
		reply := r.say("bob", "reply", root)
		require.False(r.t, engine.latest)
		for _, id := range []string{reply, root} {
			r.edit(id, "edited")
			require.True(r.t, engine.latest)
			r.deleteAll([]string{id})
			require.True(r.t, engine.latest)
		}
	}, func(r *rig) table.Table {
		engine.Table = r.engine
		return engine
	})
}
