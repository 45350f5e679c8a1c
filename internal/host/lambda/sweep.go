package lambda

import (
	"context"
	"errors"
	"time"

	awslambda "github.com/aws/aws-lambda-go/lambda"
	"github.com/aws/aws-lambda-go/lambdacontext"

	"github.com/threadroom/threadroom/internal/host/lambda/metrics"
	"github.com/threadroom/threadroom/internal/sweep"
)

const (
	// A tick can come anywhere in its minute, so two can be 120 s apart.
	sweepLookahead = 125 * time.Second
	// The grace is longer than any request, which could still be publishing its hook or resending a write to a deleted room.
	sweepGrace = 25 * time.Second
)

// Sweep does what is due: timers, bus events that are left over, overdue agents, and erasures.
// It ignores the schedule's event.
func Sweep(env *Env) awslambda.Handler {
	s := env.Store()
	sweeper := sweep.Sweeper{Store: s, Bus: env.bus(), Relay: env.relay(s), Log: env.Log}
	opts := sweep.Options{Grace: sweepGrace}
	if env.flag("PUNCTUAL_TIMERS") {
		opts.Lookahead = sweepLookahead
	}
	return Handler(env, func(ctx context.Context, _ struct{}) (struct{}, error) {
		report, err := sweeper.Sweep(ctx, opts)
		return struct{}{}, errors.Join(err, metrics.Write(env.out, time.Now(), lambdacontext.FunctionName,
			metrics.Metric{Name: "Transitions", Unit: "Count", Value: float64(report.Transitions)},
			metrics.Metric{Name: "HooksPublished", Unit: "Count", Value: float64(report.Hooks)},
			metrics.Metric{Name: "HooksUnpublished", Unit: "Count", Value: float64(report.Unpublished + report.Unrelayed)},
			metrics.Metric{Name: "RequestsRepeated", Unit: "Count", Value: float64(report.Repeated)},
			metrics.Metric{Name: "RoomsErased", Unit: "Count", Value: float64(report.Erased)},
			metrics.Metric{Name: "SweepFailures", Unit: "Count", Value: float64(report.Failed)},
			metrics.Metric{Name: "TimerOverdue", Unit: "Seconds", Value: report.Overdue.Seconds()},
		))
	})
}
