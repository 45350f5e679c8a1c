package tabletest

import (
	"context"

	"github.com/threadroom/threadroom/internal/table"
)

// Watch returns a table that tells stream of each commit's changes, as the table's stream would.
func Watch(t table.Table, stream func([]table.Change)) table.Table { return watched{t, stream} }

type watched struct {
	table.Table
	stream func([]table.Change)
}

func (w watched) Commit(ctx context.Context, token string, writes []table.Write) error {
	err := w.Table.Commit(ctx, token, writes)
	if err == nil {
		w.stream(table.Changes(writes))
	}
	return err
}
