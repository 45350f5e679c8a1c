package lambda

import (
	"context"
	"net/http"

	"github.com/aws/aws-lambda-go/events"
	awslambda "github.com/aws/aws-lambda-go/lambda"

	"github.com/threadroom/threadroom/internal/bus"
	"github.com/threadroom/threadroom/internal/edge/apigateway"
	"github.com/threadroom/threadroom/internal/edge/httpapi"
	"github.com/threadroom/threadroom/internal/rooms"
)

// Inbound serves every write of the HTTP API.
func Inbound(env *Env) awslambda.Handler {
	socketURL := env.require("SOCKET_URL")
	return serveHTTP(env, env.bus(), httpapi.Writes(),
		httpapi.Options{SocketURL: func(*http.Request) string { return socketURL }})
}

// Threads serves every read of the HTTP API.
func Threads(env *Env) awslambda.Handler {
	return serveHTTP(env, bus.Unreachable{}, httpapi.Reads(), httpapi.Options{})
}

func serveHTTP(env *Env, hooks bus.Publisher, routes []httpapi.Route, opts httpapi.Options) awslambda.Handler {
	opts.RequireOrganization, opts.Log = env.flag("REQUIRE_ORGANIZATION"), env.Log
	// sam local runs no IAM authorizer.
	adapter := apigateway.HTTP{Handler: httpapi.Handler(rooms.New(env.Store(), hooks, env.Log), routes, opts), AllowUnsigned: env.samLocal}
	return Handler(env, func(ctx context.Context, event events.APIGatewayV2HTTPRequest) (events.APIGatewayV2HTTPResponse, error) {
		return adapter.Serve(withAPIRequest(ctx, event.RequestContext.RequestID), event), nil
	})
}
