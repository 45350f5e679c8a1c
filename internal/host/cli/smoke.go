package cli

import (
	"context"
	"crypto/rand"
	"fmt"
	"os/signal"
	"strings"
	"syscall"

	"github.com/threadroom/threadroom/internal/host/cli/smoke"
)

type smokeCmd struct {
	URL *string `arg:"" optional:"" help:"The API to test, in place of --url."`
}

func (*smokeCmd) Help() string {
	return `Runs the main scenarios in a throwaway tenant, and deletes its rooms and channels afterwards, also when ` +
		`it fails or is interrupted. It calls no model. On AWS it waits for a scheduled sweep, which can take a minute or two.

Examples:

  threadroom smoke http://127.0.0.1:8080
  threadroom smoke https://abc123.execute-api.eu-west-1.amazonaws.com`
}

func (cmd *smokeCmd) Run(ctx context.Context, a *app) error {
	tenant := "smoke-" + strings.ToLower(rand.Text()[:12])
	target := a.connection
	target.Org = &tenant
	if cmd.URL != nil {
		target.URL = *cmd.URL
	}
	c, err := target.client(ctx)
	if err != nil {
		return err
	}
	// A closed pipe, as after `| head`, must not end the process before the cleanup.
	signal.Ignore(syscall.SIGPIPE)
	a.note("Testing %s as tenant %s.", target.URL, tenant)
	return smoke.Run(ctx, c, func(result smoke.Result) {
		line := struct {
			Check   string  `json:"check"`
			OK      bool    `json:"ok"`
			Seconds float64 `json:"seconds"`
			Detail  string  `json:"detail"`
		}{result.Check, true, result.Took.Seconds(), result.Proves}
		verdict := "ok"
		if result.Err != nil {
			verdict, line.OK, line.Detail = "FAIL", false, result.Err.Error()
		}
		_ = a.show(line, fmt.Sprintf("%-4s  %-11s %6.2fs  %s", verdict, line.Check, line.Seconds, oneLine(line.Detail)))
	})
}
