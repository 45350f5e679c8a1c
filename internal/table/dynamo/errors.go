package dynamo

import (
	"errors"
	"net/http"
	"regexp"
	"sync"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"
	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/threadroom/threadroom/internal/table"
)

// classify returns the table.Err sentinel that matches an SDK error, or nil if there is none.
func classify(err error) error {
	response, answered := errors.AsType[*smithyhttp.ResponseError](err)
	if !answered {
		_, sent := errors.AsType[*smithyhttp.RequestSendError](err)
		_, interrupted := errors.AsType[*smithy.CanceledError](err)
		_, cancelled := errors.AsType[*aws.RequestCanceledError](err)
		if sent || interrupted || cancelled {
			return table.ErrUnknown
		}
		return nil // the request was never sent: no credentials, no region, or a malformed endpoint
	}

	// Only a 4xx response with a readable error proves that nothing was written. A broken connection has
	// status 0, and a success with a truncated body has status 200.
	status := response.HTTPStatusCode()
	apiErr, readable := errors.AsType[smithy.APIError](err)
	switch {
	case status == http.StatusTooManyRequests:
		return table.ErrContended
	case status == http.StatusRequestEntityTooLarge:
		return table.ErrLimit
	case status/100 != 4, status == http.StatusRequestTimeout, !readable:
		return table.ErrUnknown
	}
	if cancelled, ok := errors.AsType[*types.TransactionCanceledException](err); ok {
		return classifyReasons(cancelled.CancellationReasons)
	}
	return classifyCode(apiErr.ErrorCode(), apiErr.ErrorMessage())
}

// classifyReasons reduces a cancelled transaction's reasons to one error. A non-retryable reason comes
// first; then a failed condition, which makes resending the same writes pointless; then contention.
func classifyReasons(reasons []types.CancellationReason) error {
	result := table.ErrContended
	for _, reason := range reasons {
		code := aws.ToString(reason.Code)
		if code == "None" || code == "" {
			continue
		}
		switch kind := classifyCode(code, aws.ToString(reason.Message)); {
		case errors.Is(kind, table.ErrCondition):
			result = kind
		case !errors.Is(kind, table.ErrContended):
			return kind
		}
	}
	return result
}

// classifyCode reads the code of an exception or of a cancellation reason.
func classifyCode(code, message string) error {
	switch code {
	case "ConditionalCheckFailedException", "ConditionalCheckFailed":
		return table.ErrCondition
	case "TransactionConflictException", "TransactionConflict", "ReplicatedWriteConflictException",
		"ProvisionedThroughputExceededException", "ProvisionedThroughputExceeded",
		"ThrottlingException", "ThrottlingError", "RequestLimitExceeded":
		return table.ErrContended
	case "TransactionInProgressException", "RequestTimeout", "RequestTimeoutException":
		return table.ErrUnknown
	case "ItemCollectionSizeLimitExceededException", "ItemCollectionSizeLimitExceeded":
		return table.ErrLimit
	case "ValidationException", "ValidationError":
		if sizeLimitMessage().MatchString(message) {
			return table.ErrLimit
		}
	}
	return nil
}

// DynamoDB uses one error code for all invalid requests, so only the message identifies an exceeded size limit.
var sizeLimitMessage = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)size.*exceed|exceed.*size|size limit|(larger|greater) than \d+ ?[KM]B`)
})
