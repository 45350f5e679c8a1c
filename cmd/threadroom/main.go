// Command threadroom runs a local server, and calls one or a deployed stack.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/threadroom/threadroom/internal/host/cli"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // so that a second signal ends the process at once
	os.Exit(cli.Run(ctx, os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}
