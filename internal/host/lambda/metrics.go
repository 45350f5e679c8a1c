package lambda

import (
	"encoding/json/v2"
	"io"
	"slices"
	"time"
)

// MetricsNamespace is the CloudWatch namespace of all metrics. Their only dimension is FunctionName.
const MetricsNamespace = "Threadroom"

type metric struct {
	Name  string
	Unit  string  // one of CloudWatch's, such as Count or Seconds
	Value float64 `json:"-"`
}

// writeMetrics writes one log line in CloudWatch's embedded metric format, which needs no API call and no permission.
// It leaves out zeros: CloudWatch charges for each hour in which a metric has data, and an idle stack should pay for none.
func writeMetrics(w io.Writer, now time.Time, function string, metrics []metric) error {
	if metrics = slices.DeleteFunc(metrics, func(m metric) bool { return m.Value == 0 }); len(metrics) == 0 {
		return nil
	}
	directive := map[string]any{"Namespace": MetricsNamespace, "Dimensions": [][]string{{"FunctionName"}}, "Metrics": metrics}
	line := map[string]any{"FunctionName": function, "_aws": map[string]any{"Timestamp": now.UnixMilli(), "CloudWatchMetrics": []any{directive}}}
	for _, m := range metrics {
		line[m.Name] = m.Value
	}
	text, err := json.Marshal(line, json.Deterministic(true))
	if err == nil {
		_, err = w.Write(append(text, '\n'))
	}
	return err
}
