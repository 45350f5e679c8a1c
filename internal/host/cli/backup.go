package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/threadroom/threadroom/api"
	"github.com/threadroom/threadroom/client"
	"github.com/threadroom/threadroom/internal/host/local"
	"github.com/threadroom/threadroom/internal/table/embedded"
)

type backupCmd struct {
	File string `arg:"" help:"The file to write. It is replaced only by a backup that is complete."`
}

func (*backupCmd) Help() string {
	return `Copies all tenants of a running local server as they are at one moment, and reads the copy back to check it.

Examples:

  threadroom backup threadroom.zip
  threadroom backup --url https://chat.example.com threadroom.zip`
}

type backupReport struct {
	File  string `json:"file"`
	Items int    `json:"items"`
}

func (cmd *backupCmd) Run(ctx context.Context, a *app, c *client.Client) error {
	if info, err := os.Stat(cmd.File); cmd.File == "" || cmd.File == "-" || err == nil && !info.Mode().IsRegular() {
		return invalid("%q is not a file: name the one to write, such as threadroom.zip", cmd.File)
	}
	if embedded.Holds(cmd.File) {
		return invalid("%s is inside a data folder: keep backups elsewhere", cmd.File)
	}
	report := backupReport{File: cmd.File}
	err := replaceFile(cmd.File, func(file *os.File) (err error) {
		if err = c.Backup(ctx, file); err == nil {
			report.Items, err = embedded.CheckBackup(ctx, file.Name())
		}
		return err
	})
	switch {
	case errors.Is(err, api.NotFound):
		return withHint(err, "Only a local server of this release makes backups. For the first release, stop it and copy its folder.")
	case errors.Is(err, io.ErrUnexpectedEOF):
		return withHint(err, "No file was replaced. If the server met a damaged file, its /healthz names it.")
	case err != nil:
		return err
	}
	return a.show(report, fmt.Sprintf("Backed up %s to %s.", count(int64(report.Items), "item", "items"), oneLine(cmd.File)))
}

type restoreCmd struct {
	File string `arg:"" help:"A file that backup wrote."`
	Data string `placeholder:"DIR" help:"The data folder to make, which must hold no store (default: .threadroom)."`
}

func (*restoreCmd) Help() string {
	return `Makes a new data folder from a backup. It needs no server, and never overwrites a store.

Examples:

  threadroom restore threadroom.zip --data /var/lib/threadroom/restored`
}

func (cmd *restoreCmd) Run(ctx context.Context, a *app) error {
	dir := cmp.Or(cmd.Data, local.DefaultDataDir)
	if info, err := os.Stat(cmd.File); err != nil || !info.Mode().IsRegular() {
		return invalid("%q is not a file: name one that `threadroom backup` wrote", cmd.File)
	}
	if embedded.Exists(dir) {
		return invalid("the folder %s already holds a store: name a new one with --data", dir)
	}
	items, err := embedded.Restore(ctx, cmd.File, dir, embedded.Options{})
	if err != nil {
		return err
	}
	return a.show(backupReport{cmd.File, items}, fmt.Sprintf("Restored %s to %s. Serve it with --data.", count(int64(items), "item", "items"), oneLine(dir)))
}
