package lambda

import (
	"context"
	"log/slog"
	"time"

	"github.com/aws/aws-lambda-go/events"
	awslambda "github.com/aws/aws-lambda-go/lambda"

	"github.com/threadroom/threadroom/internal/ops"
	"github.com/threadroom/threadroom/internal/table"
)

// Relay carries the table's stream to the bus and to sockets.
func Relay(env *Env) awslambda.Handler {
	r := &relay{log: env.Log, svc: env.Service(ops.Config{
		Bus:          env.bus(),
		Sockets:      env.Sockets(),
		MuteMessages: !env.flag("PUBLISH_MESSAGES"),
	})}
	return Handler(env, r.handle)
}

// streamRecord is the part of a keys-only record that the relay reads. The
// library's type would panic on a key that is missing or is no string.
type streamRecord struct {
	EventName string `json:"eventName"`
	DynamoDB  struct {
		Keys           struct{ PK, SK struct{ S string } }
		SequenceNumber string
	} `json:"dynamodb"`
}

func (r streamRecord) change() (change table.Change, relayed bool) {
	change = table.Change{
		Key:     table.Key{PK: r.DynamoDB.Keys.PK.S, SK: r.DynamoDB.Keys.SK.S},
		Removed: r.EventName == "REMOVE",
	}
	return change, (r.EventName == "INSERT" || change.Removed) && ops.Relayed(change)
}

// deferTime is the part of an invocation that is kept for storing what failed.
const deferTime = 5 * time.Second

type relay struct {
	svc *ops.Service
	log *slog.Logger
}

// handle leaves what fails to the sweep. Only if the table cannot take that
// either does it fail records, which Lambda sends again with all that follow them.
func (r *relay) handle(ctx context.Context, batch struct{ Records []streamRecord }) (events.DynamoDBEventResponse, error) {
	var (
		sequences []string
		changes   []table.Change
	)
	for _, record := range batch.Records {
		if change, relayed := record.change(); relayed {
			sequences, changes = append(sequences, record.DynamoDB.SequenceNumber), append(changes, change)
		}
	}
	relaying := ctx
	if deadline, ok := ctx.Deadline(); ok {
		var cancel context.CancelFunc
		relaying, cancel = context.WithDeadline(ctx, deadline.Add(-deferTime))
		defer cancel()
	}

	var failed []table.Change
	failures := []events.DynamoDBBatchItemFailure{}
	for i, err := range r.svc.Relay(relaying, changes) {
		if err != nil {
			r.log.WarnContext(ctx, "a stream record was not relayed", "sequence_number", sequences[i], "error", err)
			failed, failures = append(failed, changes[i]), append(failures, events.DynamoDBBatchItemFailure{ItemIdentifier: sequences[i]})
		}
	}
	if err := r.svc.Defer(ctx, failed); err != nil {
		r.log.ErrorContext(ctx, "stream records could not be left to the sweep", "error", err)
	} else {
		failures = failures[:0]
	}
	return events.DynamoDBEventResponse{BatchItemFailures: failures}, nil
}
