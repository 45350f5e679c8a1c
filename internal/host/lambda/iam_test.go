package lambda_test

import (
	"maps"
	"net/http"
	"path"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/threadroom/threadroom/internal/edge/httpapi"
	ft "github.com/threadroom/threadroom/internal/host/lambda/lambdatest"
)

// A permission is an action and then, for DynamoDB, EventBridge and Bedrock's project, its resource.
type permissions map[string]bool

func TestEachRoleAllowsExactlyWhatItsFunctionCalls(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := ft.NewInProcess(t, map[string]string{"OpenAIBaseUrl": "http://127.0.0.1", "OpenAIKeyParameter": "/key"})
		var mu sync.Mutex
		used := map[string]permissions{}
		p.Observe = func(r *http.Request, body []byte) {
			mu.Lock()
			defer mu.Unlock()
			name, _ := ft.Signer(r)
			if used[name] == nil {
				used[name] = permissions{}
			}
			for _, permission := range needed(t, r, body) {
				used[name][permission] = true
			}
		}
		p.Tour()
		for _, name := range ft.Functions {
			assert.Equal(t, slices.Sorted(maps.Keys(used[name])), slices.Sorted(maps.Keys(granted(t, p.Template, name))),
				"%s: expected is what it calls, and actual what its role allows", name)
		}
		for permission := range used["threads"] {
			require.Regexp(t, `^dynamodb:(BatchGetItem|Query) `, permission)
		}
	})
}

// The test above is only as good as the tour.
func TestTheTourTakesEveryRoute(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		mux, untaken := http.NewServeMux(), map[string]bool{}
		for _, route := range httpapi.All() {
			mux.HandleFunc(route.Method+" "+route.Path, http.NotFound)
			untaken[route.Method+" "+route.Path] = true
		}
		p := ft.NewInProcess(t, nil)
		invoke := p.Invoke
		p.Invoke = func(function string, event []byte) ([]byte, error) {
			e := ft.Decode[struct {
				RawPath        string
				RequestContext struct{ HTTP struct{ Method string } }
			}](t, event)
			r, err := http.NewRequest(e.RequestContext.HTTP.Method, e.RawPath, nil)
			require.NoError(t, err)
			_, pattern := mux.Handler(r)
			delete(untaken, pattern)
			return invoke(function, event)
		}
		p.Tour()
		require.Empty(t, untaken)
	})
}

// needed returns what IAM asks of a call.
func needed(t *testing.T, r *http.Request, body []byte) (all []string) {
	_, operation, _ := strings.Cut(r.Header.Get("X-Amz-Target"), ".")
	switch _, service := ft.Signer(r); service {
	case "dynamodb":
		in := ft.Decode[struct {
			TableName, IndexName string
			RequestItems         map[string]any
			TransactItems        []map[string]struct{ TableName string }
		}](t, body)
		for table := range in.RequestItems {
			all = append(all, "dynamodb:"+operation+" "+table+".Arn")
		}
		// A transaction has no action of its own: each of its parts is checked.
		for _, item := range in.TransactItems {
			for kind, part := range item {
				all = append(all, "dynamodb:"+kind+"Item "+part.TableName+".Arn")
			}
		}
		if in.IndexName != "" {
			all = append(all, "dynamodb:"+operation+" "+in.TableName+".Arn/index/"+in.IndexName)
		} else if in.TableName != "" {
			all = append(all, "dynamodb:"+operation+" "+in.TableName+".Arn")
		}
		return all
	case "events":
		in := ft.Decode[struct {
			Entries []struct{ EventBusName string }
		}](t, body)
		return []string{"events:" + operation + " " + in.Entries[0].EventBusName + ".Arn"}
	case "execute-api":
		return []string{"execute-api:ManageConnections"}
	case "bedrock":
		actions := map[string]string{"converse": "InvokeModel", "converse-stream": "InvokeModelWithResponseStream"}
		// The action is checked on the model, and again on the project, which the request leaves as the default.
		action := "bedrock:" + actions[path.Base(r.URL.Path)]
		return []string{action, action + " project/default"}
	default:
		return []string{service + ":" + operation}
	}
}

// granted returns what a function's role allows its code. It leaves out the
// statements with a Sid, which are there for AWS itself.
func granted(t *testing.T, template *ft.Template, function string) permissions {
	var role struct {
		ManagedPolicyArns []string
		Policies          []struct {
			PolicyDocument struct {
				Statement []struct {
					Sid, Effect      string
					Action, Resource any
				}
			}
		}
	}
	template.Properties(strings.TrimSuffix(template.Function(function).Role, ".Arn"), &role)
	require.Equal(t, []string{"WriteLogs"}, role.ManagedPolicyArns)
	require.Len(t, role.Policies, 1)
	all := permissions{}
	for _, s := range role.Policies[0].PolicyDocument.Statement {
		require.Equal(t, "Allow", s.Effect)
		if s.Sid != "" {
			require.Contains(t, map[string][]string{"relay": {"ReadStream", "ListStreams", "Park"}, "respond": {"ResolveProfile"}}[function], s.Sid)
			continue
		}
		for _, action := range list(s.Action) {
			for _, resource := range list(s.Resource) {
				require.NotEqual(t, "*", resource)
				switch {
				case strings.HasPrefix(action, "dynamodb:"), strings.HasPrefix(action, "events:"):
					all[action+" "+resource] = true
				case strings.HasSuffix(resource, ":project/default"):
					all[action+" project/default"] = true
				default:
					all[action] = true
				}
			}
		}
	}
	return all
}

// list reads a policy's field, which holds one string or several.
func list(field any) (all []string) {
	if one, ok := field.(string); ok {
		return []string{one}
	}
	for _, item := range field.([]any) {
		all = append(all, item.(string))
	}
	return all
}
