package store

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/threadroom/threadroom/internal/domain"
)

func TestARangeCostsNoMoreThanItsKeysAfterEveryEventInItHasGrown(t *testing.T) {
	const size, grown = 304, 304 + 160
	for neighbours := range 16 {
		var offsets domain.Offsets
		var entries []threadEntry
		for index := range int64(50 * (neighbours + 1)) {
			if extent := offsets.Reserve(index, size); index%int64(neighbours+1) == 0 {
				entries = append(entries, threadEntry{slot: domain.SlotOf(index, false), extent: extent})
			}
		}
		groups := cheapestGroups(&offsets, entries)
		for _, group := range groups {
			events := (len(group)-1)*(neighbours+1) + 1
			require.LessOrEqual(t, readUnits(events*grown), len(group), "with %d neighbours", neighbours)
		}
		slices.Reverse(groups)
		require.Equal(t, entries, slices.Concat(groups...))
	}
}
