package sim

import (
	"encoding/json"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

var plant = flag.Bool("planted", false, "build the simulation with each planted bug, and expect it to fail")

// A bug is a small change to one file of the product.
type bug struct{ name, file, right, wrong string }

var bugs = []bug{
	{"a lost answer is taken for a refusal", "store/commit.go", "err = tx.resolve(token, writes, err)", "err = table.ErrCondition"},
	{"a closed room takes a message", "ops/send.go", "if err := head.CheckOpen(); err != nil {", "if err := head.CheckOpen(); err != nil && m.Inbound {"},
	{"an unknown outcome is answered busy", "ops/work.go", `api.Errorf(api.Unavailable, "the store did not answer`, `api.Errorf(api.Busy, "the store did not answer`},
	{"a key is not remembered for replies", "ops/send.go", `if e.Key != "" {`, `if e.Key != "" && root == nil {`},
	{"keys are shared between tenants", "store/keys.go", "alone(pkReceipt, org, digest)", `alone(pkReceipt, "acme", digest)`},
	{"a thread trusts the lagging index", "store/thread.go", "slot = e.Link.Prev", "if slot = e.Link.Prev; t.tx.entries[EventKey(t.ref, slot)] == nil { return }"},
	{"the timeline does not notice a gap", "store/page.go", "case e != nil && !w.Descending && e.PrevOnTimeline.Index() <= low:", "case e == nil:\nreturn page, true\ncase !w.Descending:"},
	{"a hook is dropped when the bus fails", "ops/hook.go", "unpublished++\n\t\t\tcontinue", "unpublished++"},
	{"the relay ignores the bus's failures", "ops/relay.go", "owners[i].err = cmp.Or(owners[i].err, err)", "_, _ = i, err"},
	{"time follows each handler's own clock", "domain/room.go", "h.UpdatedAt = max(h.UpdatedAt, now)", "h.UpdatedAt = now"},
	{"a first message leaves no route", "ops/route.go", "w.PutRoute(head, owner)", "if previous != nil { w.PutRoute(head, owner) }"},
	{"two responders both call the model", "ops/respond.go", "if w.now < assignment.LeasedUntil {", "if false {"},
	{"a failed read passes for a deleted room", "ops/stream.go", "return audience{obstacle: api.FailedRoomClosed}, nil", "st.abort(refusal(st.job.failure(api.FailedRoomClosed)))\nreturn now, nil"},
	{"a timeout replaces an outcome", "ops/followup.go", "!assignment.Settled() {", "assignment.Answer.IsZero() || o.agent == \"desk\" {"},
	{"a lost request is never repeated", "ops/followup.go", "step.requests, waiting = append(step.requests, request), true", "_ = request"},
	{"a detach leaves its sockets", "store/live.go", "if !get[domain.Binding](tx, bindingKey).Admits(c.Seat) {", "if false {"},
	{"a queue drops what its consumer refused", "host/local/delivery/job.go", "failure = err", "_ = err"},
	{"erasure forgets the keys", "store/erase.go", `e != nil && e.Key != ""`, "e == nil"},
}

var firstProblem = regexp.MustCompile(`seed \d+: .*`)

// The bugs go in through the compiler's overlay, so the product needs no hooks and the tree is not touched.
func TestPlantedBugsAreCaught(t *testing.T) {
	if !*plant {
		t.Skip("each bug takes a build: add -planted")
	}
	require.Empty(t, simulateWith(t, nil), "the simulation fails without any bug")
	for _, b := range bugs {
		t.Run(b.name, func(t *testing.T) {
			path, mutant := b.mutate(t)
			problem := simulateWith(t, map[string]string{path: writeFile(t, "mutant.go", mutant)})
			require.NotEmpty(t, problem, "no seed noticed")
			t.Logf("%.160s", problem)
		})
	}
}

func TestPlantedBugsStillFitTheCode(t *testing.T) {
	for _, b := range bugs {
		b.mutate(t)
	}
}

func (b bug) mutate(t *testing.T) (path string, mutant []byte) {
	path, err := filepath.Abs(filepath.Join("..", "..", "internal", b.file))
	require.NoError(t, err)
	source, err := os.ReadFile(path)
	require.NoError(t, err)
	require.Equal(t, 1, strings.Count(string(source), b.right), "%q needs this once in %s, so bring it up to date: %s", b.name, b.file, b.right)
	return path, []byte(strings.Replace(string(source), b.right, b.wrong, 1))
}

func writeFile(t *testing.T, name string, content []byte) string {
	path := filepath.Join(t.TempDir(), name)
	require.NoError(t, os.WriteFile(path, content, 0o600))
	return path
}

// simulateWith returns the problem of the first seed that fails, or "". A build
// that breaks or a run that panics does not count as a catch.
func simulateWith(t *testing.T, replacements map[string]string) string {
	overlay, err := json.Marshal(map[string]map[string]string{"Replace": replacements})
	require.NoError(t, err)
	output, err := exec.CommandContext(t.Context(), "go", "test", "-overlay", writeFile(t, "overlay.json", overlay), "-vet=off", "-failfast",
		"-cpu=1", "-timeout=5m", "-run=^TestSimulation$", ".", "-seeds=1000").CombinedOutput()
	problem := firstProblem.Find(output)
	require.True(t, err == nil || problem != nil, "%s", output)
	return string(problem)
}
