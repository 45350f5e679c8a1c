package local_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/threadroom/threadroom/api"
	"github.com/threadroom/threadroom/internal/testkit"
)

func TestWithoutATokenOtherSitesAreKeptOut(t *testing.T) {
	k := testkit.Start(t, testkit.Options{})
	for _, header := range []string{
		"Host: evil.example", "Host: localhost.evil.example", "Host: 127.0.0.1.evil.example:8080",
		"Origin: https://evil.example", "Origin: null", "Origin: http://127.0.0.1:1",
		"Sec-Fetch-Site: cross-site", "Sec-Fetch-Site: same-site",
	} {
		for _, method := range []string{"GET", "POST", "OPTIONS"} {
			k.Do(method, "/v1/rooms", "", header).Problem(403, api.Forbidden)
		}
		k.Do("GET", "/", "", header).Problem(403, api.Forbidden)
	}
	for _, header := range []string{"Host: LocalHost:9", "Host: [::1]:9", "Origin: " + k.Server.URL(), "Sec-Fetch-Site: same-origin", "Sec-Fetch-Site: none"} {
		require.Contains(t, k.Do("GET", "/v1/rooms", "", header).Is(200).Body, `"rooms":[]`)
	}

	link := []string{"Sec-Fetch-Site: cross-site", "Sec-Fetch-Dest: document"}
	k.Do("GET", "/", "", link...).Is(200)
	k.Do("GET", "/v1/rooms", "", link...).Problem(403, api.Forbidden)
}

func TestATokenGuardsAllButHealthTheConsoleAndTickets(t *testing.T) {
	k := withRoom(t, testkit.Options{Token: "sesame"})
	for _, header := range []string{"Authorization:", "Authorization: Bearer", "Authorization: Bearer sesam", "Authorization: Basic sesame", "Authorization: sesame"} {
		for _, path := range []string{"/v1/rooms", "/local/bus", "/openapi.json", "/console/../v1/rooms", "/console/%2e%2e/v1/rooms", "/healthz/../v1/rooms"} {
			refused := k.Do("GET", path, "", header)
			refused.Problem(401, api.Unauthorized)
			require.Equal(t, "Bearer", refused.Header.Get("WWW-Authenticate"))
		}
	}
	k.Do("GET", "/v1/rooms", "", "Authorization: bearer  sesame", "Host: chat.example").Is(200)
	k.Do("GET", "/healthz", "", "Authorization:").Is(200)
	k.Do("GET", "/", "", "Authorization:").Is(200)
	require.Equal(t, "pong", k.Join("r", "web", "ann").Call(`{"action":"ping"}`).Type)
}
