package view_test

import (
	"encoding/json/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/threadroom/threadroom/api"
	"github.com/threadroom/threadroom/internal/view"
)

func TestACutEventKeepsItsTypeUnlessMoreThanItsTextIsTooLarge(t *testing.T) {
	long := strings.Repeat("x", 5000)
	picture := api.Content{Type: "media", URL: new("https://example.com/a.png"), Caption: &long}
	e := api.Event{Content: &api.Content{Type: "composite", Parts: []api.Content{picture}}, Metadata: []byte("{}")}
	part := view.Fit(e, 2000).Content.Parts[0]
	require.Equal(t, picture.URL, part.URL)
	require.InDelta(t, 1400, len(*part.Caption), 300)
	require.Equal(t, long, e.Content.Text(), "the event itself goes to the bus whole")

	e.Content = &api.Content{Type: "media", URL: &long, Caption: new("a cat")}
	require.Equal(t, api.Text("a cat"), view.Fit(e, 2000).Content)
}

func TestAnEventIsCutToFitASocket(t *testing.T) {
	for _, text := range []string{strings.Repeat("x", 5000), strings.Repeat("😀", 5000), strings.Repeat("\x00", 5000)} {
		e := api.Event{Content: api.Text(text), Metadata: []byte("{}")}
		fitted := view.Fit(e, 2000)
		encoded, err := json.Marshal(fitted)
		require.NoError(t, err)
		require.LessOrEqual(t, len(encoded), 2000)
		require.Greater(t, len(encoded), 1500, "no more is cut than must be")
		require.True(t, fitted.Truncated && strings.HasPrefix(text, fitted.Content.Text()))
		require.Equal(t, e, view.Fit(e, 50_000))
	}
}
