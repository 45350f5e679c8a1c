package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime/debug"
	"slices"
	"sync"
	"syscall"
	"time"
)

// timeLimit bounds every wait at once. It leaves room for a slow disk and a cold build cache.
const timeLimit = 15 * time.Minute

// ctx is never cancelled, since a run ends only through exit.
var ctx = context.Background()

// workspace is what a run must not leave behind.
var workspace struct {
	sync.Mutex
	dir      string
	cleanups []func()
}

func openWorkspace(parent string) {
	workspace.dir = must(filepath.Abs(must(os.MkdirTemp(parent, "threadroom-bench-"))))
	interrupts := make(chan os.Signal, 1)
	signal.Notify(interrupts, os.Interrupt, syscall.SIGTERM)
	go func() {
		select {
		case <-interrupts:
			exit(130)
		case <-time.After(timeLimit):
			fatalf("gave up after %v", timeLimit)
		}
	}()

	build(".", workspace.dir, "./cmd/threadroom", "./functions/...")
}

// build uses the flags of a release, but this machine's architecture.
func build(source, output string, packages ...string) {
	cmd := exec.Command("go", append([]string{"build", "-tags", "lambda.norpc", "-trimpath", "-buildvcs=false", "-ldflags", "-s -w", "-o", output}, packages...)...)
	cmd.Dir, cmd.Env, cmd.Stderr = source, append(os.Environ(), "CGO_ENABLED=0"), os.Stderr
	check(cmd.Run())
	flushDisks() // else the next section would wait for the binaries to reach the disk
}

// command runs a built program with none of the user's environment, so that it
// can find no credentials and no other server.
func command(name string, args ...string) *exec.Cmd {
	cmd := exec.Command(filepath.Join(workspace.dir, name), args...)
	cmd.Env = []string{"AWS_EC2_METADATA_DISABLED=true"}
	return cmd
}

// start runs cmd until stop is called, or else until the section ends.
func start(cmd *exec.Cmd) (stop func()) {
	check(cmd.Start())
	stop = sync.OnceFunc(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
	cleanUp(stop)
	return stop
}

func newFolder() string {
	dir := must(os.MkdirTemp(workspace.dir, ""))
	cleanUp(func() { _ = os.RemoveAll(dir) })
	return dir
}

func copyFolder(from string) string {
	dir := newFolder()
	check(os.CopyFS(dir, os.DirFS(from)))
	flushDisks()
	return dir
}

func flushDisks() { _ = exec.Command("sync").Run() } // a failure only adds noise

// cleanUp has f called when the section ends, however that is.
func cleanUp(f func()) {
	workspace.Lock()
	defer workspace.Unlock()
	workspace.cleanups = append(workspace.cleanups, f)
}

func runCleanups() {
	for _, f := range slices.Backward(workspace.cleanups) {
		f()
	}
	workspace.cleanups = nil
}

// endSection keeps one section's garbage and unwritten pages out of the next one's time.
func endSection() {
	workspace.Lock()
	defer workspace.Unlock()
	runCleanups()
	debug.FreeOSMemory()
	flushDisks()
}

func exit(code int) {
	workspace.Lock() // for good, so that the failures which this causes wait for the end
	runCleanups()
	_ = os.RemoveAll(workspace.dir)
	os.Exit(code)
}

// fatalf ends the run. No figure is worth printing once anything has failed.
func fatalf(format string, args ...any) {
	fmt.Fprintf(os.Stderr, "bench: "+format+"\n", args...)
	exit(1)
}

func check(err error) {
	if err != nil {
		fatalf("%v\n%s", err, debug.Stack())
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

// expect makes sure that what was timed is the work that the table names.
func expect[T comparable](what string, got, want T) {
	if got != want {
		fatalf("%s: got %v, want %v", what, got, want)
	}
}
