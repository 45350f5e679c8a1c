package lambda

import (
	"context"
	"net/http"

	"github.com/aws/aws-lambda-go/events"
	awslambda "github.com/aws/aws-lambda-go/lambda"

	"github.com/threadroom/threadroom/internal/edge/apigateway"
	"github.com/threadroom/threadroom/internal/edge/httpapi"
	"github.com/threadroom/threadroom/internal/ops"
)

// Inbound serves every write of the HTTP API.
func Inbound(env *Env) awslambda.Handler {
	socketURL := env.require("SOCKET_URL")
	return serveHTTP(env, env.Service(ops.Config{Bus: env.bus()}), httpapi.Writes(),
		httpapi.Options{SocketURL: func(*http.Request) string { return socketURL }})
}

// Threads serves every read of the HTTP API.
func Threads(env *Env) awslambda.Handler {
	return serveHTTP(env, env.Service(ops.Config{}), httpapi.Reads(), httpapi.Options{})
}

func serveHTTP(env *Env, svc *ops.Service, routes []httpapi.Route, opts httpapi.Options) awslambda.Handler {
	opts.RequireOrganization, opts.Log = env.flag("REQUIRE_ORGANIZATION"), env.Log
	// sam local runs no IAM authorizer.
	adapter := apigateway.HTTP{Handler: httpapi.Handler(svc, routes, opts), AllowUnsigned: env.samLocal}
	return Handler(env, func(ctx context.Context, event events.APIGatewayV2HTTPRequest) (events.APIGatewayV2HTTPResponse, error) {
		return adapter.Serve(withAPIRequest(ctx, event.RequestContext.RequestID), event), nil
	})
}
