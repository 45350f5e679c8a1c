//go:build aws

// Package aws_test runs the built functions under the Lambda runtime interface
// emulator, against moto. `make test-aws` installs both and runs it.
package aws_test

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/stretchr/testify/require"

	ft "github.com/threadroom/threadroom/internal/host/lambda/lambdatest"
	"github.com/threadroom/threadroom/internal/table/tabletest"
)

type fields = map[string]any

// deployment is a stack on the test endpoint, with a table and a bus of its own.
type deployment struct {
	ft.Stack
	cloud
	table, bus  string
	url         string                  // where the functions find AWS
	services    map[string]http.Handler // by signing name: those that moto does not play
	connections ft.Connections
	variables   map[string]string // set on top of the template's
	emulators   emulators
	streamed    int // how many stream records have been read
}

// deploy needs only DynamoDB of the endpoint, until a test asks for a rule.
func deploy(t *testing.T, parameters map[string]string) *deployment {
	d := &deployment{cloud: newCloud(t), table: tabletest.DynamoName(t), bus: "bus-" + rand.Text()}
	values := map[string]string{"Table": d.table, "Bus": d.bus}
	maps.Copy(values, parameters)
	d.Stack = ft.Stack{T: t, Template: ft.Load(t, values), Invoke: d.invoke}
	d.services = map[string]http.Handler{"execute-api": &d.connections}
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, service := ft.Signer(r); d.services[service] != nil {
			d.services[service].ServeHTTP(w, r)
		} else {
			d.forward(w, r)
		}
	}))
	t.Cleanup(front.Close)
	d.url = front.URL
	return d
}

// templateRule returns the pattern of the template's rule on room.closed.
func (d *deployment) templateRule() string {
	var rule struct{ EventPattern json.RawMessage }
	d.Properties("ClosedRoomsRule", &rule)
	return string(rule.EventPattern)
}

// respondRule returns the pattern that starts the respond function.
func (d *deployment) respondRule() string {
	return string(d.Function("respond").Events["Requested"].Properties.Pattern)
}

// stream returns the table's stream records since the last call, as Lambda would filter them.
func (d *deployment) stream() []json.RawMessage {
	arn := call[struct {
		Table struct{ LatestStreamArn string }
	}](d.cloud, "DynamoDB_20120810.DescribeTable", fields{"TableName": d.table}).Table.LatestStreamArn
	shards := call[struct {
		StreamDescription struct{ Shards []struct{ ShardID string } }
	}](d.cloud, "DynamoDBStreams_20120810.DescribeStream", fields{"StreamArn": arn}).StreamDescription.Shards
	require.Len(d.T, shards, 1)
	// moto's iterators do not outlive a cancelled transaction, so each read starts afresh.
	iterator := call[struct{ ShardIterator string }](d.cloud, "DynamoDBStreams_20120810.GetShardIterator",
		fields{"StreamArn": arn, "ShardId": shards[0].ShardID, "ShardIteratorType": "TRIM_HORIZON"}).ShardIterator
	records := call[struct{ Records []json.RawMessage }](d.cloud, "DynamoDBStreams_20120810.GetRecords", fields{"ShardIterator": iterator}).Records
	fresh := records[d.streamed:]
	d.streamed = len(records)
	return d.Filter(fresh)
}

// cloud is the test endpoint.
type cloud struct {
	t   *testing.T
	cfg aws.Config
}

func newCloud(t *testing.T) cloud { return cloud{t, tabletest.AWSConfig(t)} }

// forward passes a request on, through the client that lets only one through at a time.
func (c cloud) forward(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	out, _ := http.NewRequest(r.Method, *c.cfg.BaseEndpoint+r.URL.RequestURI(), bytes.NewReader(body))
	out.Header = r.Header.Clone()
	resp, err := c.cfg.HTTPClient.Do(out)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadGateway)
		return
	}
	defer resp.Body.Close()
	maps.Copy(w.Header(), resp.Header)
	w.WriteHeader(resp.StatusCode)
	_, _ = io.Copy(w, resp.Body)
}

// send makes a request. The endpoint checks no signature, but moto reads the service's name from it.
func (c cloud) send(service, method, path, target string, body []byte) *httptest.ResponseRecorder {
	r := httptest.NewRequest(method, path, bytes.NewReader(body))
	r.Header.Set("Authorization", "AWS4-HMAC-SHA256 Credential=test/20260101/us-east-1/"+service+"/aws4_request, SignedHeaders=host, Signature=0")
	if target != "" {
		r.Header.Set("X-Amz-Target", target)
		r.Header.Set("Content-Type", "application/x-amz-json-1.0")
	}
	w := httptest.NewRecorder()
	c.forward(w, r)
	return w
}

var signingNames = map[string]string{
	"DynamoDB_20120810": "dynamodb", "DynamoDBStreams_20120810": "dynamodb",
	"AWSEvents": "events", "AmazonSQS": "sqs", "AmazonSSM": "ssm", "secretsmanager": "secretsmanager",
}

// call makes a call of a JSON protocol, which must succeed. Unlike the SDK it
// leaves stream records as they came, which is how Lambda hands them on.
func call[Out any](c cloud, target string, in fields) Out {
	c.t.Helper()
	body, err := json.Marshal(in)
	require.NoError(c.t, err)
	prefix, _, _ := strings.Cut(target, ".")
	w := c.send(signingNames[prefix], http.MethodPost, "/", target, body)
	require.Equal(c.t, http.StatusOK, w.Code, "%s: %s", target, w.Body)
	return ft.Decode[Out](c.t, w.Body.Bytes())
}

// needBus creates a bus, or skips the test on an endpoint that has only DynamoDB.
func (c cloud) needBus(name string) {
	if c.send("events", http.MethodPost, "/", "AWSEvents.ListEventBuses", []byte("{}")).Code != http.StatusOK {
		c.t.Skipf("%s has no EventBridge: leave %s unset to run this test on moto", *c.cfg.BaseEndpoint, tabletest.EndpointVariable)
	}
	call[fields](c, "AWSEvents.CreateEventBus", fields{"Name": name})
}

type queue struct {
	cloud
	url, arn string
}

func (c cloud) queue() queue {
	url := call[struct{ QueueURL string }](c, "AmazonSQS.CreateQueue", fields{"QueueName": rand.Text()}).QueueURL
	arn := call[struct{ Attributes struct{ QueueArn string } }](c, "AmazonSQS.GetQueueAttributes",
		fields{"QueueUrl": url, "AttributeNames": []string{"QueueArn"}}).Attributes.QueueArn
	return queue{c, url, arn}
}

// rule returns the queue to which a new rule delivers.
func (c cloud) rule(bus, pattern string) queue {
	q, name := c.queue(), rand.Text()
	call[fields](c, "AWSEvents.PutRule", fields{"Name": name, "EventBusName": bus, "EventPattern": pattern})
	call[fields](c, "AWSEvents.PutTargets", fields{"Rule": name, "EventBusName": bus, "Targets": []fields{{"Id": "queue", "Arn": q.arn}}})
	return q
}

// take returns the bodies of the messages that are visible, and hides them.
func (q queue) take() (bodies []json.RawMessage) {
	for {
		messages := call[struct{ Messages []struct{ Body string } }](q.cloud, "AmazonSQS.ReceiveMessage",
			fields{"QueueUrl": q.url, "MaxNumberOfMessages": 10, "VisibilityTimeout": 3600}).Messages
		if len(messages) == 0 {
			return bodies
		}
		for _, m := range messages {
			bodies = append(bodies, json.RawMessage(m.Body))
		}
	}
}

// details takes the queue's events, and returns their details.
func details[Detail any](q queue) (all []Detail) {
	for _, body := range q.take() {
		all = append(all, ft.Decode[struct{ Detail Detail }](q.t, body).Detail)
	}
	return all
}

// tool returns the path of something that scripts/install-tools installed.
func tool(t *testing.T, name string) string {
	path := filepath.Join(os.Getenv("THREADROOM_TOOLS"), name)
	require.FileExists(t, path, "run these tests with `make test-aws`")
	return path
}
