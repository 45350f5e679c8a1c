package domain

import (
	"slices"

	"github.com/go-json-experiment/json"

	"github.com/threadroom/threadroom/api"
)

// Fit returns the event unchanged if its JSON has at most maxBytes. Otherwise it
// is marked as truncated and loses its metadata; if that is not enough, its
// text is cut. Content that is too large even so becomes plain text.
func Fit(e api.Event, maxBytes int) api.Event {
	if encodedSize(e) <= maxBytes {
		return e
	}
	e.Truncated, e.Metadata = true, []byte("{}")
	if e.Content == nil {
		return e
	}
	bare := e
	if bare.Content = new(cutContent(*e.Content, 0)); encodedSize(bare) > maxBytes {
		e.Content = api.Text(e.Content.Text())
	}
	for keep := maxBytes; encodedSize(e) > maxBytes && keep > 0; {
		keep = keep * 7 / 8
		e.Content = new(cutContent(*e.Content, keep))
	}
	return e
}

// cutContent returns a copy in which no text has more than keep bytes.
func cutContent(c api.Content, keep int) api.Content {
	for _, text := range []**string{&c.PlainText, &c.Body, &c.Caption, &c.Transcript, &c.Label, &c.Address} {
		if *text != nil {
			*text = new(Cut(**text, keep))
		}
	}
	c.Parts = slices.Clone(c.Parts)
	for i, part := range c.Parts {
		c.Parts[i] = cutContent(part, keep)
	}
	return c
}

// Pieces splits text into pieces of at most maxBytes, each of whole characters.
func Pieces(text string, maxBytes int) (pieces []string) {
	for text != "" {
		piece := Cut(text, maxBytes)
		pieces, text = append(pieces, piece), text[len(piece):]
	}
	return pieces
}

func encodedSize(e api.Event) int {
	encoded, _ := json.Marshal(e, NamesChecked) // it came from the store, so it has been encoded before
	return len(encoded)
}
