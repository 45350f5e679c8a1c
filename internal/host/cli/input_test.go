package cli

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/threadroom/threadroom/api"
	"github.com/threadroom/threadroom/internal/testkit"
)

func TestValuesFromAWindowsFileAreTheSameValues(t *testing.T) {
	s := newShell(t, testkit.Options{})
	first := s.sent("send -c web -f ann --key k hello")
	for _, args := range [][]string{
		{"-c", "web\r", "--from", "ann\r", "--key", "k\r", "hello\r"},
		{"-c", "\ufeffweb\r", "--from=\ufeffann\r", "--key=k\r", "hello"},
	} {
		again := s.sent("send", args...)
		require.True(t, again.Duplicate)
		require.Equal(t, first.Event, again.Event)
	}

	room, event := first.Event.RoomID+"\r", first.Event.ID+"\r"
	require.Equal(t, first.Event.ID, *s.sent("reply -c web", event, "--room", room, "yes").Event.ParentEventID)
	require.Contains(t, s.ok("tree", room, event), "yes")
	require.Contains(t, s.ok("rooms list --channel web --participant", "ann\r"), first.Event.RoomID)
	require.Equal(t, "bob", *decode[api.Binding](t, s.ok("rooms attach --json", "r\r", "web\r", "--participant", "bob\r"))[0].ParticipantID)
	require.Contains(t, s.ok("channels put sms --type sms --default-agents", "a\r,b\r"), "a,b")
	require.Contains(t, s.ok("rooms create --metadata", "\ufeff{\"a\":\r\n1}\r"), `{"a":1}`)
	require.Equal(t, exitBadInput, s.run("send -r r -c web hello --from", "\r").code, "a blank line names no sender")

	t.Setenv("THREADROOM_ORG", "acme\r")
	require.Equal(t, "acme", decode[api.Room](t, s.ok("rooms create --json"))[0].OrganizationID)
}

func TestStandardInputLosesItsByteOrderMark(t *testing.T) {
	s := newShell(t, testkit.Options{})
	for stdin, want := range map[string]string{
		"\ufeffcafé\r\n": "café",
		"\xff\xfec\x00a\x00f\x00\xe9\x00\r\x00\n\x00": "café", // as Windows PowerShell's > writes it
		"a\ufeffb": "a\ufeffb",
		"k":        "k",
		"\ufeff":   "",
	} {
		s.stdin = stdin
		require.Equal(t, want, s.sent("send -r r -c web -").Event.Content.Text())
	}
	s.stdin = "\ufeffcaf\xe9"
	require.Contains(t, s.run("send -r r -c web -").stderr, "not UTF-8")
}

func TestAMalformedIDIsRefusedByName(t *testing.T) {
	s := newShell(t, testkit.Options{})
	s.url = "http://127.0.0.1:0" // nothing can be sent
	for line, argument := range map[string]string{
		"rooms close r?":               "room_id",
		"tree r ..":                    "event_id",
		"channels put a#b --type chat": "channel_id",
	} {
		got := s.run(line)
		require.Equal(t, exitBadInput, got.code)
		require.True(t, strings.HasPrefix(got.stderr, "threadroom: invalid_request: "+argument), got.stderr)
	}
}
