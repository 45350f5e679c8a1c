package tabletest

import (
	"context"

	"github.com/threadroom/threadroom/internal/table"
)

// Watch returns a table that calls stream with the changes of each successful commit, like a DynamoDB stream.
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
