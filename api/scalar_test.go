package api_test

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/threadroom/threadroom/api"
)

func TestATimeIsReadInAnySpellingThatHasAnOffset(t *testing.T) {
	for _, text := range []string{
		`"2030-01-31T09:30:00.25Z"`, `"2030-01-31t09:30:00.250z"`, `"2030-01-31 10:30:00.25+01:00"`, `" 2030-01-31T04:30:00.250000900-0500 "`,
	} {
		var at api.Time
		require.NoError(t, json.Unmarshal([]byte(text), &at), text)
		written, err := json.Marshal(at)
		require.NoError(t, err)
		require.Equal(t, `"2030-01-31T09:30:00.250000Z"`, string(written), text)
	}
	for _, text := range []string{`"2030-01-31T09:30:00"`, `"2030-01-31"`, `"01/02/2030 09:30Z"`, `1896082200`} {
		require.ErrorContains(t, json.Unmarshal([]byte(text), new(api.Time)), "with an offset", text)
	}
}

func TestAWholeNumberIsReadInAnySpellingThatIsExact(t *testing.T) {
	for _, text := range []string{`300`, `300.0`, `3e2`} {
		var n api.Whole
		require.NoError(t, json.Unmarshal([]byte(text), &n), text)
		require.Equal(t, api.Whole(300), n)
	}
	for _, text := range []string{`300.5`, `"300"`, `1e30`, `true`} {
		require.ErrorContains(t, json.Unmarshal([]byte(text), new(api.Whole)), "whole number", text)
	}
}

func TestTimeIsWrittenToTheMicrosecond(t *testing.T) {
	for nanoseconds, want := range map[int]string{0: "000000", 1999: "000001", 120_000_000: "120000", 999_999_999: "999999"} {
		text, err := json.Marshal(api.Time{Time: time.Date(2030, 1, 2, 4, 4, 5, nanoseconds, time.FixedZone("", 3600))})
		require.NoError(t, err)
		require.Equal(t, `"2030-01-02T03:04:05.`+want+`Z"`, string(text))
	}
}
