package lambda

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestOneLineHoldsTheMetricsThatAreNotZero(t *testing.T) {
	var out strings.Builder
	require.NoError(t, writeMetrics(&out, time.UnixMilli(1767603600123), "chat-sweep",
		[]metric{{"Idle", "Count", 0}, {"Late", "Seconds", 1.5}}))
	require.Equal(t, 1, strings.Count(out.String(), "\n"))
	require.JSONEq(t, `{"FunctionName": "chat-sweep", "Late": 1.5, "_aws": {"Timestamp": 1767603600123, "CloudWatchMetrics": [
		{"Namespace": "Threadroom", "Dimensions": [["FunctionName"]], "Metrics": [{"Name": "Late", "Unit": "Seconds"}]}]}}`, out.String())
}

func TestAllZeroWritesNothing(t *testing.T) {
	var out strings.Builder
	require.NoError(t, writeMetrics(&out, time.UnixMilli(0), "chat-sweep", []metric{{"Idle", "Count", 0}}))
	require.Empty(t, out.String())
}
