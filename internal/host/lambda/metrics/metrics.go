// Package metrics writes CloudWatch's embedded metric format: a log line from
// which CloudWatch takes metrics, with no API call and no permission.
package metrics

import (
	"encoding/json/v2"
	"io"
	"time"
)

// Namespace is the CloudWatch namespace of all metrics. Their only dimension is FunctionName.
const Namespace = "Threadroom"

// Metric is one measurement.
type Metric struct {
	Name  string
	Unit  string  // one of CloudWatch's, such as Count or Seconds
	Value float64 `json:"-"`
}

type directive struct {
	Namespace  string
	Dimensions [][]string
	Metrics    []Metric
}

// Write writes one log line with the metrics that are not zero. CloudWatch charges for each
// hour in which a metric has data, so omitting zeros means that an idle stack pays for none.
func Write(w io.Writer, now time.Time, function string, metrics ...Metric) error {
	line := map[string]any{"FunctionName": function}
	d := directive{Namespace: Namespace, Dimensions: [][]string{{"FunctionName"}}}
	for _, m := range metrics {
		if m.Value != 0 {
			line[m.Name] = m.Value
			d.Metrics = append(d.Metrics, m)
		}
	}
	if len(d.Metrics) == 0 {
		return nil
	}
	line["_aws"] = map[string]any{"Timestamp": now.UnixMilli(), "CloudWatchMetrics": []directive{d}}
	text, err := json.Marshal(line, json.Deterministic(true))
	if err != nil {
		return err
	}
	_, err = w.Write(append(text, '\n'))
	return err
}
