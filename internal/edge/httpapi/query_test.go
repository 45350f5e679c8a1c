package httpapi

import (
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestALongQueryIsRefusedInLessMemoryThanItsOwnSize(t *testing.T) {
	params := []Param{{Name: "root_ids", Kind: List, MaxWords: 100}}
	for raw, refusal := range map[string]string{
		"root_ids=" + strings.Repeat("e,", 130_000): "root_ids has too many entries: give at most 100",
		strings.Repeat("root_ids=e&", 24_000):       "root_ids is given twice",
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, err := parseQuery(raw, params)
		runtime.ReadMemStats(&after)
		require.ErrorContains(t, err, refusal)
		require.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(len(raw)))
	}

	query, err := parseQuery("root_ids=,"+strings.Repeat("e,+", 100), params)
	require.NoError(t, err)
	require.Len(t, query.list("root_ids"), 100)
}
