package lambda_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/threadroom/threadroom/api"
	"github.com/threadroom/threadroom/internal/host/lambda"
	ft "github.com/threadroom/threadroom/internal/host/lambda/lambdatest"
)

// takeMetrics returns the metrics that have been logged, and empties the log.
func takeMetrics(p *ft.InProcess) map[string]float64 {
	values := map[string]float64{}
	for line := range strings.Lines(p.Log.String()) {
		fields := ft.Decode[map[string]any](p.T, line)
		for name, value := range fields {
			if number, ok := value.(float64); ok && fields["_aws"] != nil {
				values[name] = number
			}
		}
	}
	p.Log.Reset()
	return values
}

func TestAnIdleSweepEndsAfterItsSecondLookAndWritesNothing(t *testing.T) {
	inRoom(t, nil, func(t *testing.T, p *ft.InProcess) {
		p.HTTP(200, "PUT /v1/rooms/desk/timers", `{"closed_after_seconds": 126}`)
		p.Log.Reset()
		start := time.Now()
		p.Tick()
		require.Equal(t, 1100*time.Millisecond, time.Since(start))
		require.Empty(t, p.Log.String())
	})
}

func TestAPunctualSweepWaitsForTheFarthestDeadlineWithinItsTimeout(t *testing.T) {
	inRoom(t, nil, func(t *testing.T, p *ft.InProcess) {
		p.HTTP(200, "PUT /v1/rooms/desk/timers", `{"closed_after_seconds": 124}`)
		p.Tick()
		closures := p.Bus.Events(api.BusRoomClosed)
		require.Len(t, closures, 1)
		require.InDelta(t, 125, *ft.Decode[api.LifecycleDetail](t, closures[0].Detail).ElapsedSeconds, 1)
	})
}

func TestWithoutPunctualTimersTheSweepDoesNotWait(t *testing.T) {
	inRoom(t, map[string]string{"PunctualTimers": "false"}, func(t *testing.T, p *ft.InProcess) {
		p.HTTP(200, "PUT /v1/rooms/desk/timers", `{"closed_after_seconds": 5}`)
		p.Tick()
		require.Empty(t, p.Bus.Events(api.BusRoomClosed))
		time.Sleep(time.Minute)
		p.Tick()
		require.Len(t, p.Bus.Events(api.BusRoomClosed), 1)
		values := takeMetrics(p)
		require.Equal(t, 1.0, values["Transitions"])
		require.InDelta(t, 55, values["TimerOverdue"], 0.01)
	})
}

func TestAFailingBusShowsInTheMetricsThatAlarmsWatch(t *testing.T) {
	inRoom(t, nil, func(t *testing.T, p *ft.InProcess) {
		p.Bus.Refuse = func(api.BusEvent) bool { return true }
		p.HTTP(201, "POST /v1/rooms", `{"timers": {"closed_after_seconds": 1}}`)
		p.Agent("desk", "bot", `{"provider": "echo"}`)
		p.Say("desk", "@bot", "")
		p.HTTP(200, "POST /v1/rooms/desk/close", "")
		time.Sleep(6 * time.Minute)
		_, _ = p.Invoke("sweep", ft.Sample(t, "schedule"))
		values := takeMetrics(p)
		watched := 0
		for _, id := range p.Resources("AWS::CloudWatch::Alarm") {
			var alarm struct {
				Namespace, MetricName string
				Dimensions            []struct{ Name, Value string }
			}
			if p.Properties(id, &alarm); alarm.Namespace == lambda.MetricsNamespace && len(alarm.Dimensions) > 0 {
				require.Equal(t, []struct{ Name, Value string }{{"FunctionName", "SweepFunction"}}, alarm.Dimensions)
				require.Positive(t, values[alarm.MetricName], id)
				watched++
			}
		}
		require.Equal(t, 3, watched)

		p.Bus.Refuse = nil
		time.Sleep(time.Minute)
		p.Tick()
		require.Len(t, p.Bus.Events(api.BusRoomClosed), 2)
		require.Equal(t, map[string]float64{"HooksPublished": 2}, takeMetrics(p))
	})
}
