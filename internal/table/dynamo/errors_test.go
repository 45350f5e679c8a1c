package dynamo_test

import (
	"context"
	"errors"
	"io"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/stretchr/testify/require"

	"github.com/threadroom/threadroom/internal/table"
	"github.com/threadroom/threadroom/internal/table/dynamo"
)

// requireKind requires an error that is want and none of the table's others.
func requireKind(t *testing.T, want, err error) {
	t.Helper()
	require.Error(t, err)
	for _, kind := range []error{table.ErrCondition, table.ErrContended, table.ErrUnknown, table.ErrLimit} {
		require.Equal(t, errors.Is(want, kind), errors.Is(err, kind), "is %q a %q?", err, kind)
	}
}

func hangUp(http.ResponseWriter, request) { panic(http.ErrAbortHandler) }

func cutOff(status int) answer {
	return func(w http.ResponseWriter, _ request) {
		w.Header().Set("Content-Length", "100")
		w.WriteHeader(status)
		_, _ = io.WriteString(w, `{"__type":"Thrott`)
	}
}

func TestEachFailureHasItsErrorAndIsNotRetried(t *testing.T) {
	for name, c := range map[string]struct {
		answer answer
		want   error
	}{
		"failed condition":         {exception(400, "ConditionalCheckFailedException", ""), table.ErrCondition},
		"cancelled: condition":     {cancelled("None", "ConditionalCheckFailed"), table.ErrCondition},
		"cancelled: and conflict":  {cancelled("TransactionConflict", "ConditionalCheckFailed", "TransactionConflict"), table.ErrCondition},
		"cancelled: conflict":      {cancelled("None", "TransactionConflict"), table.ErrContended},
		"cancelled: throttle":      {cancelled("ThrottlingError", "None"), table.ErrContended},
		"cancelled: capacity":      {cancelled("ProvisionedThroughputExceeded"), table.ErrContended},
		"cancelled: no reasons":    {cancelled(), table.ErrContended},
		"cancelled: size":          {cancelled("ConditionalCheckFailed", "ValidationError: Item size to update has exceeded the maximum allowed size"), table.ErrLimit},
		"cancelled: invalid":       {cancelled("TransactionConflict", "ValidationError: Type mismatch for attribute to update"), nil},
		"conflict":                 {exception(400, "TransactionConflictException", ""), table.ErrContended},
		"throttle":                 {exception(400, "ThrottlingException", ""), table.ErrContended},
		"capacity":                 {exception(400, "ProvisionedThroughputExceededException", ""), table.ErrContended},
		"account's limit":          {exception(400, "RequestLimitExceeded", ""), table.ErrContended},
		"429":                      {reply(429, "slow down"), table.ErrContended},
		"item size":                {exception(400, "ValidationException", "Item size has exceeded the maximum allowed size"), table.ErrLimit},
		"transaction size":         {exception(400, "ValidationException", "Transaction request cannot be larger than 4 MB"), table.ErrLimit},
		"413":                      {reply(413, ""), table.ErrLimit},
		"invalid":                  {exception(400, "ValidationException", "The provided key element does not match the schema"), nil},
		"access denied":            {exception(400, "AccessDeniedException", ""), nil},
		"no such table":            {exception(400, "ResourceNotFoundException", ""), nil},
		"token reused":             {exception(400, "IdempotentParameterMismatchException", ""), nil},
		"in progress":              {exception(400, "TransactionInProgressException", ""), table.ErrUnknown},
		"408":                      {reply(408, ""), table.ErrUnknown},
		"500":                      {exception(500, "InternalServerError", ""), table.ErrUnknown},
		"503 from a proxy":         {reply(503, "<html>"), table.ErrUnknown},
		"connection closed":        {hangUp, table.ErrUnknown},
		"success cut off":          {cutOff(200), table.ErrUnknown},
		"refusal cut off":          {cutOff(400), table.ErrUnknown},
		"5xx with a throttle code": {exception(503, "ThrottlingException", ""), table.ErrUnknown},
	} {
		t.Run(name, func(t *testing.T) {
			s := serve(t, c.answer)
			requireKind(t, c.want, s.Commit(t.Context(), "token", pair))
			requireKind(t, c.want, s.Commit(t.Context(), "token", pair[:1]))
			_, err := s.Get(t.Context(), []table.Key{key("a")})
			requireKind(t, c.want, err)
			_, err = s.Query(t.Context(), table.Query{PK: "p"})
			requireKind(t, c.want, err)
			require.Equal(t, []string{"TransactWriteItems", "PutItem", "BatchGetItem", "Query"}, s.operations())
		})
	}
}

func TestAnswerLostOnAReusedConnectionIsNotResent(t *testing.T) {
	s := serve(t, ok("{}"), hangUp, ok("{}"))
	require.NoError(t, s.Commit(t.Context(), "first", pair))
	requireKind(t, table.ErrUnknown, s.Commit(t.Context(), "second", pair))
	require.Len(t, s.seen(), 2)
	require.Equal(t, s.seen()[0].from, s.seen()[1].from)
}

func TestHungCallIsUnknownAfterAFewSeconds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		tbl := inProcess(func(r *http.Request) (string, error) {
			<-r.Context().Done()
			return "", r.Context().Err()
		}).table()
		start := time.Now()
		requireKind(t, table.ErrUnknown, tbl.Commit(t.Context(), "token", pair))
		require.Equal(t, 4*time.Second, time.Since(start))
	})
}

func TestCallerThatGivesUpMidCallIsInDoubt(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	returned := make(chan struct{})
	defer close(returned)
	s := serve(t, func(http.ResponseWriter, request) {
		cancel()
		<-returned
	})
	requireKind(t, table.ErrUnknown, s.Commit(ctx, "token", pair))
}

func TestMissingCredentialsAreNotInDoubt(t *testing.T) {
	cfg := config("http://127.0.0.1")
	cfg.HTTPClient = inProcess(func(*http.Request) (string, error) { return "{}", nil })
	cfg.Credentials = aws.CredentialsProviderFunc(func(context.Context) (aws.Credentials, error) {
		return aws.Credentials{}, errors.New("no credentials")
	})
	requireKind(t, nil, dynamo.New(cfg, "tbl").Commit(t.Context(), "token", pair))
}
