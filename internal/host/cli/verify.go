package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/threadroom/threadroom/internal/host/local"
	"github.com/threadroom/threadroom/internal/store"
	"github.com/threadroom/threadroom/internal/table"
	"github.com/threadroom/threadroom/internal/table/dynamo"
	"github.com/threadroom/threadroom/internal/table/embedded"
)

type verifyCmd struct {
	Data             string `xor:"table,endpoint" placeholder:"DIR" help:"The folder of an embedded store whose server is stopped (default: .threadroom)."`
	Table            string `xor:"table" placeholder:"NAME" help:"A DynamoDB table, reached with your AWS credentials."`
	DynamoDBEndpoint string `name:"dynamodb-endpoint" xor:"endpoint" placeholder:"URL" help:"Look for the table (default: threadroom) here, in place of AWS."`
	Region           string `help:"The table's region, if not that of your AWS configuration."`
	Repair           bool   `help:"Rebuild what is derived: counters, pointers, index entries, routes and keys."`
}

func (*verifyCmd) Help() string {
	return `Checks that indexes have no gaps, that counters and pointers match the replies, and that every deadline ` +
		`is due. It reads the whole table twice, and is safe on one that is in use. It exits with 1 if a problem remains.

Examples:

  threadroom verify
  threadroom verify --table threadroom-Table-1A2B3C --repair`
}

type scannable interface {
	table.Table
	table.Scanner
}

func (cmd *verifyCmd) Run(ctx context.Context, a *app) error {
	switch name, endpoint := strings.TrimSpace(cmd.Table), strings.TrimSpace(cmd.DynamoDBEndpoint); {
	case endpoint != "":
		if err := local.CheckURL("--dynamodb-endpoint", endpoint); err != nil {
			return invalid("%v", err)
		}
		cfg := local.EndpointConfig(endpoint)
		cfg.Region = cmp.Or(regionName(cmd.Region), cfg.Region)
		return cmd.verifyTable(ctx, a, cfg, cmp.Or(name, local.DefaultName))
	case name != "":
		cfg, err := regionalAWS(ctx, cmd.Region)
		if err != nil {
			return err
		}
		return cmd.verifyTable(ctx, a, cfg, name)
	case cmd.Region != "":
		return invalid("--region needs --table or --dynamodb-endpoint")
	}
	dir := cmp.Or(cmd.Data, local.DefaultDataDir)
	if !embedded.Exists(dir) {
		return invalid("the folder %s holds no store: name one with --data, or a DynamoDB table with --table", dir)
	}
	file, err := embedded.Open(dir, embedded.Options{Log: slog.New(slog.NewTextHandler(a.stderr, nil))})
	if err != nil {
		return err
	}
	if err = file.CheckFiles(ctx); err == nil {
		err = cmd.verify(ctx, a, file)
	}
	return errors.Join(err, file.Close())
}

func (cmd *verifyCmd) verifyTable(ctx context.Context, a *app, cfg aws.Config, name string) error {
	if err := cmd.verify(ctx, a, dynamo.New(cfg, name)); err != nil {
		return fmt.Errorf("the table %s in %s: %w", name, cfg.Region, err)
	}
	return nil
}

func (cmd *verifyCmd) verify(ctx context.Context, a *app, tbl scannable) error {
	noted := time.Now()
	progress := func(stage string, done, total int) {
		if time.Since(noted) < time.Second {
			return
		}
		if noted = time.Now(); total == 0 {
			a.note("%s: item %d", stage, done)
		} else {
			a.note("%s: %d of %d", stage, done, total)
		}
	}
	report, err := store.New(tbl, store.Options{Log: slog.New(slog.DiscardHandler)}).Verify(ctx, tbl, store.VerifyOptions{Repair: cmd.Repair, Progress: progress})
	if err != nil {
		return opaque(err)
	}
	var text strings.Builder
	var left, repairable int64
	for _, p := range report.Problems {
		state := "repaired"
		if !p.Repaired {
			state, left = "PROBLEM", left+1
		}
		if p.Repairable && !p.Repaired {
			repairable++
		}
		fmt.Fprintln(&text, oneLine(fmt.Sprintf("%s %s %s: %s", state, p.PK, p.SK, p.Text)))
	}
	fmt.Fprintf(&text, "Checked %s in %s: %s.", count(int64(report.Items), "item", "items"),
		count(int64(report.Rooms), "room", "rooms"), count(int64(len(report.Problems)), "problem", "problems"))
	if report.Skipped > 0 {
		fmt.Fprintf(&text, " %d changed too fast to be judged: run it again.", report.Skipped)
	}
	if err := a.show(report, text.String()); err != nil || left == 0 {
		return err
	}
	err = errors.New(count(left, "problem remains", "problems remain"))
	if repairable > 0 {
		return withHint(err, "Run it with --repair to mend %d.", repairable)
	}
	return withHint(err, "What is not derived cannot be rebuilt: restore it from a backup.")
}
