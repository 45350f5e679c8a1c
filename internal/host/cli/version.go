package cli

import (
	"context"
	"fmt"
	"runtime"
	"runtime/debug"
)

type versionCmd struct{}

func (*versionCmd) Run(_ context.Context, a *app) error {
	build := struct {
		Version  string `json:"version"`
		Go       string `json:"go"`
		Platform string `json:"platform"`
	}{"(devel)", runtime.Version(), runtime.GOOS + "/" + runtime.GOARCH}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		build.Version = info.Main.Version // the tag or commit that it was built from
	}
	return show(a, build, fmt.Sprintf("threadroom %s (%s, %s)", build.Version, build.Go, build.Platform))
}
