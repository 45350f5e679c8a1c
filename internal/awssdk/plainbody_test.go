package awssdk_test

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	smithyhttp "github.com/aws/smithy-go/transport/http"
	"github.com/stretchr/testify/require"

	"github.com/threadroom/threadroom/internal/awssdk"
)

func TestALateCheckForExtraBytesFindsACleanEnd(t *testing.T) {
	var body io.Reader
	transport := smithyhttp.ClientDoFunc(func(req *http.Request) (*http.Response, error) {
		body = req.Body
		sent, err := io.ReadAll(body)
		require.Equal(t, "{}", string(sent))
		return &http.Response{Body: http.NoBody}, err
	})
	checkLate := func(client aws.HTTPClient) error {
		req, err := smithyhttp.NewStackRequest().(*smithyhttp.Request).SetStream(strings.NewReader("{}"))
		require.NoError(t, err)
		_, _, err = smithyhttp.NewClientHandlerWithOptions(client).Handle(t.Context(), req)
		require.NoError(t, err)
		_, err = io.Copy(io.Discard, body)
		return err
	}
	require.NoError(t, checkLate(awssdk.PlainBodyClient{Next: transport}))
	require.Error(t, checkLate(transport), "the SDK no longer needs this package")
}
