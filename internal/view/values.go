package view

import (
	"github.com/threadroom/threadroom/api"
	"github.com/threadroom/threadroom/internal/domain"
)

// List shows each record. It never returns nil, so that an empty list is [] in JSON.
func List[Record, Shown any](records []Record, show func(Record) Shown) []Shown {
	shown := make([]Shown, len(records))
	for i, record := range records {
		shown[i] = show(record)
	}
	return shown
}

// Time returns an instant as the API writes it.
func Time(at domain.Instant) api.Time { return api.Time{Time: at.Time()} }

func timeOrNull(at domain.Instant) *api.Time {
	if at == 0 {
		return nil
	}
	return new(Time(at))
}

func orNull(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}

func orEmptyObject(object []byte) []byte {
	if len(object) == 0 {
		return []byte("{}")
	}
	return object
}
