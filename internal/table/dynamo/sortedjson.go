package dynamo

import (
	"bytes"
	"context"
	"encoding/json/jsontext"
	"io"

	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/smithy-go/middleware"
	smithyhttp "github.com/aws/smithy-go/transport/http"
)

// sortedJSON sorts the keys in a request's JSON, so that a retry has identical bytes. The SDK writes
// maps in random order, and DynamoDB may reject an idempotency token that is reused with a different
// body.
func sortedJSON(o *dynamodb.Options) {
	o.APIOptions = append(o.APIOptions, func(stack *middleware.Stack) error {
		return stack.Build.Add(middleware.BuildMiddlewareFunc("SortedJSON", sortMembers), middleware.Before)
	})
}

func sortMembers(ctx context.Context, in middleware.BuildInput, next middleware.BuildHandler) (middleware.BuildOutput, middleware.Metadata, error) {
	req := in.Request.(*smithyhttp.Request)
	body, err := io.ReadAll(req.GetStream())
	if err == nil {
		err = (*jsontext.Value)(&body).Format(jsontext.ReorderRawObjects(true))
	}
	if err == nil {
		in.Request, err = req.SetStream(bytes.NewReader(body))
	}
	if err != nil {
		return middleware.BuildOutput{}, middleware.Metadata{}, err
	}
	return next.HandleBuild(ctx, in)
}
