package request_test

import (
	"encoding/json"
	"fmt"
	"math"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/threadroom/threadroom/api"
	"github.com/threadroom/threadroom/internal/edge/request"
)

func list(entry string, n int) string { return "[" + strings.Repeat(entry+",", n-1) + entry + "]" }

func composite(part string, n int) string {
	return `{"type":"composite","parts":` + list(part, n) + `}`
}

// members returns n members of an object, with distinct names.
func members(n int) string {
	all := make([]string, n)
	for i := range all {
		all[i] = `"` + strconv.FormatInt(int64(i), 36) + `":0`
	}
	return strings.Join(all, ",")
}

// decodeInto returns a function that decodes into a new T.
func decodeInto[T any]() func([]byte) error {
	return func(body []byte) error { return request.Decode(body, new(T)) }
}

var inbound, edit, batch = decodeInto[api.Inbound](), decodeInto[api.Edit](), decodeInto[api.Batch]()

// allocated returns the least of three runs, since the first fills caches.
func allocated(run func()) uint64 {
	least := uint64(math.MaxUint64)
	for range 3 {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		run()
		runtime.ReadMemStats(&after)
		least = min(least, after.TotalAlloc-before.TotalAlloc)
	}
	return least
}

func TestAFullBodyTakesAboutTheMemoryOfPlainText(t *testing.T) {
	const part = `{"body":""}`
	keys := members(30_000)
	for _, c := range []struct {
		name    string
		decode  func([]byte) error
		body    string
		refusal string
	}{
		{"parts", inbound, `{"content":` + composite(`{}`, 87_000) + `}`, "content.parts has too many entries: give at most 1000"},
		{"parts under an escaped name", inbound, `{"content":{"p\u0061rts":` + list(`null`, 50_000) + `}}`, "content.parts has too many"},
		{"nested parts", inbound, `{"content":` + composite(composite(composite(`{}`, 40), 40), 40) + `}`, "content.parts, with the lists nested in it, has too many entries: give at most 1000"},
		{"parts of an edit", edit, `{"content":` + composite(part, 20_000) + `}`, "content.parts has too many"},
		{"parts in a batch", batch, `{"events":[{},{"content":` + composite(`{}`, 87_000) + `}]}`, "events[1].content.parts has too many"},
		{"empty parts within a batch's limits", batch, `{"events":` + list(`{"content":`+composite(`{}`, 1000)+`}`, 25) + `}`, "events[0].content.parts[0] is empty"},
		{"parts that break off", inbound, `{"content":{"parts":[` + strings.Repeat(`{},`, 87_000), "content.parts has too many"},
		{"parts given again and again", inbound, `{"content":{` + strings.Repeat(`"parts":`+list(`{}`, 900)+`,`, 90) + `"body":""}}`, "content.parts is given twice"},
		{"events", batch, `{"events":` + list(`{}`, 87_000) + `}`, "events has too many entries: give at most 25"},
		{"addressed_to", inbound, `{"addressed_to":` + list(`""`, 87_000) + `}`, "addressed_to has too many entries: give at most 64"},
		{"default_agents", decodeInto[api.ChannelSpec](), `{"default_agents":` + list(`""`, 87_000) + `}`, "default_agents has too many entries: give at most 64"},
		{"a list with no limit of its own", decodeInto[struct {
			Tags []string `json:"tags"`
		}](), `{"tags":` + list(`""`, 87_000) + `}`, "tags has too many entries: give at most 1000"},
		{"unknown fields", inbound, `{` + keys + `}`, "unknown field 0"},
		{"a repeat among many keys", inbound, `{"metadata":{` + keys + `,"\u0061":1}}`, "metadata.a is given twice"},
		{"many keys that break off", inbound, `{"metadata":{` + keys, "ends too early"},
		{"many keys of the caller's", inbound, `{"metadata":{` + keys + `}}`, ""},
		{"the caller's own parts", inbound, `{"raw_payload":{"content":` + composite(`{}`, 87_000) + `}}`, ""},
		{"the caller's objects with the same keys", inbound, `{"content":{"buttons":` + list(`{"a":{"a":0}}`, 18_000) + `}}`, ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			body, text := []byte(c.body), fmt.Appendf(nil, `{"content":{"body":"%s"}}`, strings.Repeat("x", len(c.body)-23))
			if err := c.decode(body); c.refusal == "" {
				require.NoError(t, err)
			} else {
				require.Contains(t, requireProblem(t, err).Detail, c.refusal)
			}
			if testing.Short() {
				return // measuring takes six more decodes of a full body
			}
			got, plain := allocated(func() { _ = c.decode(body) }), allocated(func() { _ = inbound(text) })
			t.Logf("%d bytes allocated, against %d for plain text", got, plain)
			require.Less(t, got, 3*plain)
		})
	}
}

func TestAListMayReachItsLimit(t *testing.T) {
	const part = `{"body":""}`
	message := func(parts int) string {
		return `{"addressed_to":` + list(`"a"`, 64) + `,"content":` + composite(composite(part, parts-1), 1) + `}`
	}
	require.NoError(t, batch([]byte(`{"events":`+list(message(1000), 2)+`}`)), "each message has its own count of parts")
	require.NoError(t, batch([]byte(`{"events":`+list(message(2), 25)+`}`)))
	require.ErrorContains(t, inbound([]byte(message(1001))), "at most 1000")
	require.ErrorContains(t, batch([]byte(`{"events":`+list(message(2), 26)+`}`)), "at most 25")
}

// Commas in a string make the decoder scan a body, and change nothing else about it.
func FuzzScanningChangesNoOutcome(f *testing.F) {
	for _, value := range []string{
		`{"a":1,"b":{"a":2}}`, `{"a":1,"\u0061":2}`, `[1,,2]`, `{"a"}`, `{"a":1,}`, `{1:2}`, `[}`, `{"a":`, "\"\xff\"", `1} {`, `1,"nope":2`,
	} {
		f.Add(value)
	}
	f.Fuzz(func(t *testing.T, value string) {
		decode := func(padding string) (json.RawMessage, int) {
			var in api.Inbound
			if err := request.Decode([]byte(`{"channel_id":"`+strings.Repeat(padding, 200)+`","metadata":`+value+`}`), &in); err != nil {
				return nil, requireProblem(t, err).Status
			}
			return in.Metadata, 0
		}
		want, wantStatus := decode("x")
		got, status := decode(",")
		require.Equal(t, want, got)
		require.Equal(t, wantStatus, status)
	})
}
