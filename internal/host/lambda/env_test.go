package lambda_test

import (
	"errors"
	"io"
	"testing"

	"github.com/aws/aws-lambda-go/events"
	"github.com/stretchr/testify/require"

	"github.com/threadroom/threadroom/internal/host/lambda"
	ft "github.com/threadroom/threadroom/internal/host/lambda/lambdatest"
	"github.com/threadroom/threadroom/internal/table"
)

func newEnv(variables map[string]string) *lambda.Env {
	return lambda.NewEnv(func(name string) string { return variables[name] }, io.Discard)
}

func TestEveryBadVariableIsNamedAtOnce(t *testing.T) {
	env := newEnv(map[string]string{"AWS_REGION": "us-east-1", "ENDPOINT_URL": "http://127.0.0.1", "PUBLISH_MESSAGES": "maybe"})
	lambda.Relay(env)
	for _, want := range []string{"TABLE_NAME is not set", "BUS_NAME is not set", "SOCKET_URL", `PUBLISH_MESSAGES is "maybe"`} {
		require.ErrorContains(t, env.Err(), want)
	}
}

func TestUnderSAMLocalNothingCanReachAWS(t *testing.T) {
	variables := ft.Load(t, nil).Variables("inbound", "")
	variables["AWS_SAM_LOCAL"], variables["AWS_SESSION_TOKEN"] = "true", "real"
	env := newEnv(variables)
	require.ErrorContains(t, env.Err(), "make sam-local")
	credentials, err := env.AWS.Credentials.Retrieve(t.Context())
	require.NoError(t, err)
	require.Equal(t, []string{"local", "local", ""}, []string{credentials.AccessKeyID, credentials.SecretAccessKey, credentials.SessionToken})
}

func TestTheEnvFileSetsOnlyDeclaredVariables(t *testing.T) {
	overrides := ft.Decode[struct{ Parameters map[string]string }](t, ft.Read(t, "samlocal/env.json")).Parameters
	require.NotEmpty(t, overrides["ENDPOINT_URL"])
	for name := range overrides {
		require.Contains(t, ft.Load(t, nil).Function("inbound").Environment.Variables, name, "sam local would ignore it")
	}
}

func TestTheTenantHeaderCanBeRequired(t *testing.T) {
	inRoom(t, map[string]string{"RequireOrganization": "true"}, func(t *testing.T, p *ft.InProcess) {
		for function, sample := range map[string]string{"inbound": "put-channel", "threads": "list-rooms"} {
			result, err := p.Invoke(function, ft.Sample(t, sample))
			require.NoError(t, err)
			require.Equal(t, 422, ft.Decode[events.APIGatewayV2HTTPResponse](t, result).StatusCode)
		}
	})
}

func TestLogsCarryBothRequestIDs(t *testing.T) {
	inRoom(t, nil, func(t *testing.T, p *ft.InProcess) {
		p.Log.Reset()
		p.Fault = func([]table.Write) error { return errors.New("access denied") }
		p.HTTP(500, "POST /v1/rooms", "")
		line := ft.Decode[map[string]any](t, p.Log.Bytes())
		require.Subset(t, line, map[string]any{"level": "ERROR", "requestId": ft.RequestID, "apiRequestId": "Kq3XwhZ1oAMEbPw="})
		require.Contains(t, line, "timestamp")
		require.Contains(t, line["error"], "access denied")
	})
}
