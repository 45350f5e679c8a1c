package console_test

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/threadroom/threadroom/internal/host/console"
)

func get(t *testing.T, path string) *httptest.ResponseRecorder {
	t.Helper()
	response := httptest.NewRecorder()
	console.Handler().ServeHTTP(response, httptest.NewRequestWithContext(t.Context(), http.MethodGet, path, nil))
	return response
}

func TestFilesAreServedUnderAStrictPolicy(t *testing.T) {
	for path, contentType := range map[string]string{
		"/":                       "text/html",
		"/console/main.js":        "javascript",
		"/console/style/base.css": "text/css",
		"/console/icon.svg":       "image/svg+xml",
	} {
		response := get(t, path)
		require.Equal(t, http.StatusOK, response.Code, path)
		require.Contains(t, response.Header().Get("Content-Type"), contentType, path)
		policy := response.Header().Get("Content-Security-Policy")
		require.Contains(t, policy, "default-src 'none'", path)
		require.Contains(t, policy, "require-trusted-types-for 'script'", path)
		require.NotContains(t, policy, "unsafe", path)
	}
}

func TestOnlyFilesAreServed(t *testing.T) {
	for _, path := range []string{"/console/", "/console/view", "/console/view/", "/console/missing.js", "/console/..%2Fconsole.go", "/elsewhere"} {
		require.Equal(t, http.StatusNotFound, get(t, path).Code, path)
	}
}
