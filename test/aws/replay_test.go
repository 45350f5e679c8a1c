//go:build aws

package aws_test

import (
	"crypto/rand"
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/threadroom/threadroom/api"
	"github.com/threadroom/threadroom/internal/host/cli/replay"
	ft "github.com/threadroom/threadroom/internal/host/lambda/lambdatest"
)

// lambda plays Lambda's API, which moto runs only with Docker.
func (d *deployment) lambda(bucket string) http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /2015-03-31/event-source-mappings", func(w http.ResponseWriter, r *http.Request) {
		if r.FormValue("FunctionName") == d.Function("relay").FunctionName {
			_, _ = io.WriteString(w, `{"EventSourceMappings": [{"DestinationConfig": {"OnFailure": {"Destination": "arn:aws:s3:::`+bucket+`"}}}]}`)
		}
	})
	d.emulator("relay")
	mux.HandleFunc("POST /2015-03-31/functions/"+d.Function("relay").FunctionName+"/invocations", func(w http.ResponseWriter, r *http.Request) {
		event, _ := io.ReadAll(r.Body)
		result, err := d.Invoke("relay", event)
		if err != nil {
			w.Header().Set("X-Amz-Function-Error", "Unhandled")
		}
		_, _ = w.Write(result)
	})
	return mux
}

func TestReplayRemovesOnlyWhatSucceeds(t *testing.T) {
	d := deploy(t, nil)
	d.needBus(d.bus)
	bus := &ft.Bus{}
	d.services["events"] = bus
	bucket := "parked-" + strings.ToLower(rand.Text())
	d.services["lambda"] = d.lambda(bucket)
	put := func(path string, body []byte) {
		require.Equal(t, http.StatusOK, d.send("s3", http.MethodPut, "/"+bucket+path, "", body).Code)
	}
	park := func(name string) {
		event, err := json.Marshal(fields{"Records": d.stream()})
		require.NoError(t, err)
		record, err := json.Marshal(fields{"version": "1.0", "DDBStreamBatchInfo": fields{"batchSize": 1}, "payload": string(event)})
		require.NoError(t, err)
		put("/aws/lambda/mapping/shard/2026/01/05/"+name, record)
	}
	run := func() (succeeded, failed int) {
		cfg := d.cfg
		cfg.BaseEndpoint, cfg.HTTPClient = &d.url, http.DefaultClient
		require.NoError(t, replay.Run(t.Context(), cfg, "chat", func(o replay.Outcome) {
			if o.Err == nil {
				succeeded++
			} else {
				failed++
			}
		}))
		return succeeded, failed
	}
	put("", nil)

	d.Room("desk")
	d.Say("desk", "sound", "")
	park("sound")
	put("/stray", []byte(`{"payload": "{}"}`))

	succeeded, failed := run()
	require.Equal(t, []int{1, 1}, []int{succeeded, failed})
	require.Len(t, bus.Events(api.BusMessageCreated), 1)
	left := d.send("s3", http.MethodGet, "/"+bucket, "", nil).Body.String()
	require.Contains(t, left, "<Key>stray</Key>")
	require.Equal(t, 1, strings.Count(left, "<Key>"))
}
