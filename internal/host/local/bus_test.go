package local

import (
	"bytes"
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/threadroom/threadroom/api"
	"github.com/threadroom/threadroom/internal/bus"
)

func entries(kind, org string, id int) []bus.Entry {
	return []bus.Entry{{ID: fmt.Sprint(id), OrganizationID: org, RoomID: "r", Type: kind, JSON: []byte(`{}`)}}
}

func TestTheBusHistoryIsBoundedAndKeepsTenantsApart(t *testing.T) {
	var r busHistory
	r.add(entries(api.BusRoomClosed, "other", 0)[0], time.Time{})
	r.add(entries(api.BusRoomClosed, "acme", 0)[0], time.Time{})
	require.Len(t, r.page("acme", 0).Events, 1)
	require.Equal(t, api.BusPage{Next: 1}, r.page("acme", 1))
	require.Equal(t, api.BusPage{}, r.page("nobody", 7))

	for id := 1; id <= maxHistoryEvents; id++ {
		r.add(entries(api.BusMessageCreated, "acme", id)[0], time.Time{})
	}
	require.Len(t, r.page("acme", 0).Events, maxHistoryEvents)
	require.Equal(t, api.BusPage{Next: 1}, r.page("other", 0))

	for id := range 3 {
		large := entries(api.BusMessageCreated, "large", id)[0]
		large.JSON = make([]byte, maxHistoryBytes/2)
		r.add(large, time.Time{})
	}
	require.Len(t, r.events, 2)
	require.Len(t, r.held, 2)
}

func TestARepeatedWarningIsLoggedOnceAWindow(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out bytes.Buffer
		log := throttle(slog.New(slog.NewTextHandler(&out, nil)))
		for range throttleWindow/time.Second + 1 {
			log.With("room", "r").Warn("again")
			time.Sleep(time.Second)
		}
		for cause := range 100 {
			log.Warn("varied", "error", cause)
		}
		require.Equal(t, 2, strings.Count(out.String(), "again"))
		require.Equal(t, throttleCauses, strings.Count(out.String(), "varied"))
		require.Contains(t, out.String(), "like_it_not_logged=29")
	})
}
