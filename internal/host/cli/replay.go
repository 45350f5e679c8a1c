package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/threadroom/threadroom/internal/host/cli/replay"
)

type replayCmd struct {
	Stack  string `default:"threadroom" placeholder:"NAME" help:"The deployed stack's name (default: threadroom)."`
	Region string `help:"Its region, if not that of your AWS configuration."`
}

func (*replayCmd) Help() string {
	return `Gives the relay the stream batches that Lambda parked after 12 hours of failures, with your AWS credentials. ` +
		`Shorter outages heal by themselves. Only what succeeds is removed, so it is safe to repeat.

Example:

  threadroom replay --stack threadroom --region us-east-1`
}

func (cmd *replayCmd) Run(ctx context.Context, a *app) error {
	cfg, err := regionalAWS(ctx, cmd.Region)
	if err != nil {
		return err
	}
	var replayed, left int64
	err = replay.Run(ctx, cfg, strings.TrimSpace(cmd.Stack), func(o replay.Outcome) {
		line := struct {
			Function string `json:"function"`
			Item     string `json:"item"`
			Error    string `json:"error,omitzero"`
		}{Function: "relay", Item: o.Item}
		text := "replayed " + o.Item
		if o.Err == nil {
			replayed++
		} else {
			left++
			line.Error = o.Err.Error()
			text = "kept " + o.Item + ": " + line.Error
		}
		_ = a.show(line, line.Function+": "+oneLine(text)) // keep replaying even if stdout is closed
	})
	if err != nil {
		return withHint(err, "docs/deploy.md lists the permissions that a replay needs.")
	}
	a.note("Replayed %s.", count(replayed, "item", "items"))
	if left > 0 {
		return fmt.Errorf("%s still parked: mend the cause, and replay again", count(left, "item is", "items are"))
	}
	return nil
}
