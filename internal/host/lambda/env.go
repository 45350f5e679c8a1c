package lambda

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"strconv"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"

	"github.com/threadroom/threadroom/internal/edge/apigateway"
	"github.com/threadroom/threadroom/internal/live"
	"github.com/threadroom/threadroom/internal/ops"
	"github.com/threadroom/threadroom/internal/table"
	"github.com/threadroom/threadroom/internal/table/dynamo"
)

// Env is what a function is built from. It gathers the faults of the variables
// that are read through it, so that Err can name them all at once.
type Env struct {
	Get   func(name string) string // a variable, or ""
	AWS   aws.Config
	Table table.Table
	Log   *slog.Logger

	out      io.Writer
	samLocal bool
	faults   []error
}

// NewEnv reads what all functions share. Logs and metrics go to out.
//
// Lambda always passes its region and credentials as variables. So the SDK's
// search for them is not linked in, nor the four service clients that it needs.
func NewEnv(get func(string) string, out io.Writer) *Env {
	e := &Env{Get: get, Log: newLogger(out), out: out}
	e.samLocal = e.flag("AWS_SAM_LOCAL")
	credentials := aws.Credentials{
		AccessKeyID:     get("AWS_ACCESS_KEY_ID"),
		SecretAccessKey: get("AWS_SECRET_ACCESS_KEY"),
		SessionToken:    get("AWS_SESSION_TOKEN"),
	}
	if e.samLocal {
		// SAM passes on the user's real credentials, which nothing local needs.
		credentials = aws.Credentials{AccessKeyID: "local", SecretAccessKey: "local"}
	}
	e.AWS = aws.Config{
		Region:      e.require("AWS_REGION"),
		Credentials: aws.CredentialsProviderFunc(func(context.Context) (aws.Credentials, error) { return credentials, nil }),
		HTTPClient: awshttp.NewBuildableClient().WithTransportOptions(func(t *http.Transport) {
			// The default of 10 would cost a TLS handshake for most of a sweep's parallel calls.
			t.MaxIdleConnsPerHost = t.MaxIdleConns
		}),
	}
	if endpoint := get("ENDPOINT_URL"); endpoint != "" {
		e.AWS.BaseEndpoint = &endpoint
	} else if e.samLocal {
		e.faults = append(e.faults, errors.New(
			"under sam local, ENDPOINT_URL must name DynamoDB Local: run `make sam-local`, or pass --env-vars samlocal/env.json"))
	}
	e.Table = dynamo.New(e.AWS, e.require("TABLE_NAME"))
	return e
}

// Err returns the faults of all variables read so far.
func (e *Env) Err() error { return errors.Join(e.faults...) }

func (e *Env) require(name string) string {
	value := e.Get(name)
	if value == "" {
		e.faults = append(e.faults, fmt.Errorf("%s is not set", name))
	}
	return value
}

// flag reads a variable that is true or false. One that is not set is false.
func (e *Env) flag(name string) bool {
	value := e.Get(name)
	on, err := strconv.ParseBool(value)
	if err != nil && value != "" {
		e.faults = append(e.faults, fmt.Errorf("%s is %q: set it to true or false", name, value))
	}
	return on
}

// Service returns the operations, on the Env's table and log.
func (e *Env) Service(cfg ops.Config) *ops.Service {
	cfg.Table, cfg.Log = e.Table, e.Log
	return ops.New(cfg)
}

// Sockets returns the way to the WebSocket API's connections.
func (e *Env) Sockets() live.Sockets {
	sockets, err := apigateway.NewSockets(e.AWS, e.Get("SOCKET_URL"))
	if err != nil {
		e.faults = append(e.faults, fmt.Errorf("SOCKET_URL: %w", err))
	}
	return sockets
}
