package cli

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/threadroom/threadroom/api"
	"github.com/threadroom/threadroom/internal/agent/model/modeltest"
	"github.com/threadroom/threadroom/internal/host/lambda/lambdatest"
)

// serve runs the command on a fresh store, and returns a shell at it, with the channel web and the room r.
func serve(t *testing.T, flags string) (s *shell, stop func() outcome) {
	t.Chdir(t.TempDir())
	s = &shell{t: t, url: "none://"}
	lines, stop := s.start("serve --json --listen 127.0.0.1:0 " + flags)
	stop = sync.OnceValue(stop)
	t.Cleanup(func() { stop() })
	if !lines.Scan() {
		require.FailNow(t, "the server did not start", stop().stderr)
	}
	s.url = decode[struct{ URL string }](t, lines.Text())[0].URL
	s.ok("channels put web --type websocket")
	s.ok("rooms create r")
	return s, stop
}

func TestTheCurlLinesWorkOnAFreshStore(t *testing.T) {
	if _, err := exec.LookPath("curl"); err != nil {
		t.Skip("curl is not installed")
	}
	for _, test := range []struct{ token, flags string }{{}, {"secret", "--require-organization --manual-clock"}} {
		t.Chdir(t.TempDir())
		t.Setenv("THREADROOM_TOKEN", test.token)
		t.Setenv("no_proxy", "*")
		s := &shell{t: t, url: "none://"}
		lines, stop := s.start("serve --listen 127.0.0.1:0 " + test.flags)
		var banner string
		for !strings.Contains(banner, "/v1/inbound") && lines.Scan() {
			banner += lines.Text() + "\n"
		}
		require.NotContains(t, banner, "secret")
		answers, err := exec.Command("sh", "-ec", strings.Join(regexp.MustCompile(`curl .*`).FindAllString(banner, -1), "\n")).CombinedOutput()
		require.NoError(t, err)
		require.Contains(t, string(answers), `"room_created":true`)

		s.url = regexp.MustCompile(`http://\S+`).FindString(banner)
		if test.token != "" {
			require.Equal(t, exitDenied, s.run("rooms list --org default --token=").code)
			require.Equal(t, exitBadInput, s.run("rooms list").code)
		}
		require.Equal(t, outcome{}, stop())
		require.DirExists(t, ".threadroom")
	}
}

func TestEventsArriveAtTheEventBridgeEndpoint(t *testing.T) {
	var bus lambdatest.Bus
	var created atomic.Bool
	endpoint := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		key, _ := lambdatest.Signer(r)
		assert.Equal(t, "local", key, "the user's own credentials stay out of it")
		if r.Header.Get("X-Amz-Target") == "AWSEvents.CreateEventBus" {
			created.Store(assert.JSONEq(t, `{"Name":"support"}`, string(body)))
			return
		}
		assert.True(t, created.Load(), "the bus exists before its first event")
		assert.Contains(t, string(body), `"EventBusName":"support"`)
		r.Body = io.NopCloser(bytes.NewReader(body))
		bus.ServeHTTP(w, r)
	}))
	t.Cleanup(endpoint.Close)

	s, _ := serve(t, "--bus support --eventbridge-endpoint "+endpoint.URL)
	sent := s.sent("send -r r -c web -f ann hello")
	s.ok("rooms close r")
	for _, detailType := range []string{api.BusRoomCreated, api.BusMessageCreated, api.BusRoomClosed} {
		require.Eventually(t, func() bool { return len(bus.Events(detailType)) > 0 }, time.Minute, 10*time.Millisecond, detailType)
		require.Equal(t, api.BusSource, bus.Events(detailType)[0].Source)
	}
	message := lambdatest.Decode[api.MessageDetail](t, bus.Events(api.BusMessageCreated)[0].Detail)
	require.Equal(t, sent.Event.ID, message.Event.ID)
	require.Equal(t, "hello", message.Event.Content.Text())
}

func TestAnOpenAIAgentUsesTheServerAndKeyOfTheEnvironment(t *testing.T) {
	provider := modeltest.OpenAI(t, modeltest.Say("On Monday."))
	t.Setenv("OPENAI_BASE_URL", provider.URL)
	t.Setenv("OPENAI_API_KEY", "made-up-key")
	s, stop := serve(t, "")
	s.ok("channels put helper --type ai --provider openai --model small")
	s.ok("rooms attach r helper")
	s.ok("send -r r -c web -f ann @helper when?")
	require.Eventually(t, func() bool { return strings.Contains(s.run("tree r").stdout, "> On Monday.") }, time.Minute, 10*time.Millisecond)

	request := provider.Requests()[0]
	require.Equal(t, "Bearer made-up-key", request.Header.Get("Authorization"))
	require.Equal(t, "small", request.Model)
	require.NotContains(t, stop().stderr, "made-up-key")
}
