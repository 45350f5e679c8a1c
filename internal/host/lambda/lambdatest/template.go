// Package lambdatest drives the Lambda functions as template.yaml wires them:
// with its variables, through its routes and behind its stream filter.
package lambdatest

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v4"
)

// Functions names the folders of functions/.
var Functions = []string{"inbound", "threads", "sweep", "relay", "respond", "socket"}

// Template is template.yaml with its intrinsic functions worked out. A reference
// to something that has no value stands for itself, as in "Table.Arn".
type Template struct {
	t      testing.TB
	values map[string]string
	file   struct {
		Parameters map[string]struct {
			Default string `yaml:"Default"`
		} `yaml:"Parameters"`
		Conditions map[string]yaml.Node `yaml:"Conditions"`
		Globals    map[string]yaml.Node `yaml:"Globals"`
		Resources  map[string]struct {
			Type       string    `yaml:"Type"`
			Properties yaml.Node `yaml:"Properties"`
		} `yaml:"Resources"`
	}
}

// Path returns the path of a file of the repository.
func Path(t testing.TB, name string) string {
	dir, err := os.Getwd()
	require.NoError(t, err)
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "template.yaml")); err == nil {
			break
		}
	}
	return filepath.Join(dir, name)
}

// Read returns a file of the repository.
func Read(t testing.TB, name string) []byte {
	text, err := os.ReadFile(Path(t, name))
	require.NoError(t, err)
	return text
}

// Load reads the template. The values are those of parameters and resources, by name.
func Load(t testing.TB, values map[string]string) *Template {
	p := &Template{t: t, values: map[string]string{
		"AWS::StackName": "chat", "AWS::Region": "us-east-1", "AWS::URLSuffix": "invalid", "SocketStage": "live",
	}}
	require.NoError(t, yaml.Unmarshal(Read(t, "template.yaml"), &p.file))
	for name, parameter := range p.file.Parameters {
		p.values[name] = parameter.Default
	}
	maps.Copy(p.values, values)
	return p
}

// Resources returns the logical ids of a type's resources.
func (p *Template) Resources(resourceType string) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(p.file.Resources)), func(id string) bool {
		return p.file.Resources[id].Type != resourceType
	})
}

// Properties decodes a resource's properties, as if they were JSON.
func (p *Template) Properties(id string, into any) {
	resource, ok := p.file.Resources[id]
	require.True(p.t, ok, "the template has no resource %s", id)
	p.decode(resource.Properties, into)
}

// Function is an AWS::Serverless::Function, with what it inherits from Globals.
type Function struct {
	ID                 string
	FunctionName, Role string
	Timeout            int
	Environment        struct{ Variables map[string]string }
	Events             map[string]struct {
		Type       string
		Properties struct {
			Method, Path, Schedule string
			Pattern                json.RawMessage
		}
	}
}

// Function returns one of Functions.
func (p *Template) Function(name string) Function {
	f := Function{ID: strings.ToUpper(name[:1]) + name[1:] + "Function"}
	p.decode(p.file.Globals["Function"], &f)
	p.Properties(f.ID, &f)
	return f
}

// Variables returns a function's environment, with what Lambda adds to it. Its
// access key is its name, so that a test can tell who made a call.
func (p *Template) Variables(name, endpoint string) map[string]string {
	f := p.Function(name)
	maps.Copy(f.Environment.Variables, map[string]string{
		"AWS_LAMBDA_FUNCTION_NAME": f.FunctionName,
		"AWS_REGION":               p.values["AWS::Region"],
		"AWS_ACCESS_KEY_ID":        name,
		"AWS_SECRET_ACCESS_KEY":    "test",
		"ENDPOINT_URL":             endpoint,
	})
	return f.Environment.Variables
}

// Route returns the function to which the HTTP API sends a request, or "".
func (p *Template) Route(method, path string) string {
	for _, name := range Functions {
		for _, event := range p.Function(name).Events {
			prefix, greedy := strings.CutSuffix(event.Properties.Path, "{proxy+}")
			if event.Type == "HttpApi" && event.Properties.Method == method && greedy && strings.HasPrefix(path, prefix) {
				return name
			}
		}
	}
	return ""
}

// StreamFilter returns the sort-key prefixes that the relay's filter lets through, by event name.
func (p *Template) StreamFilter() map[string][]string {
	var mapping struct {
		FilterCriteria struct{ Filters []struct{ Pattern string } }
	}
	p.Properties("RelayMapping", &mapping)
	prefixes := map[string][]string{}
	for _, filter := range mapping.FilterCriteria.Filters {
		// Patterns are case-sensitive, as YAML is and encoding/json is not.
		var pattern struct {
			EventName []string                                             `yaml:"eventName"`
			DynamoDB  map[string]map[string]map[string][]map[string]string `yaml:"dynamodb"`
		}
		require.True(p.t, json.Valid([]byte(filter.Pattern)), filter.Pattern)
		require.NoError(p.t, yaml.Unmarshal([]byte(filter.Pattern), &pattern))
		for _, name := range pattern.EventName {
			for _, test := range pattern.DynamoDB["Keys"]["sk"]["S"] {
				prefixes[name] = append(prefixes[name], test["prefix"])
			}
		}
	}
	return prefixes
}

func (p *Template) decode(node yaml.Node, into any) {
	text, err := json.Marshal(p.resolve(&node))
	require.NoError(p.t, err)
	require.NoError(p.t, json.Unmarshal(text, into))
}

var placeholder = regexp.MustCompile(`\$\{(.+?)\}`)

func (p *Template) resolve(n *yaml.Node) any {
	switch n.Tag {
	case "!Ref", "!GetAtt":
		return p.lookup(n.Value)
	case "!Sub":
		return placeholder.ReplaceAllStringFunc(n.Value, func(s string) string { return p.lookup(s[2 : len(s)-1]) })
	case "!Equals":
		return p.resolve(n.Content[0]) == p.resolve(n.Content[1])
	case "!Not":
		return p.resolve(n.Content[0]) == false
	case "!If":
		if condition := p.file.Conditions[n.Content[0].Value]; p.resolve(&condition) == true {
			return p.resolve(n.Content[1])
		}
		return p.resolve(n.Content[2])
	case "!!map":
		fields := map[string]any{}
		for pair := range slices.Chunk(n.Content, 2) {
			fields[pair[0].Value] = p.resolve(pair[1])
		}
		return fields
	case "!!seq":
		var items []any
		for _, item := range n.Content {
			if value := p.resolve(item); value != "AWS::NoValue" {
				items = append(items, value)
			}
		}
		return items
	}
	require.Equal(p.t, yaml.ScalarNode, n.Kind, "line %d of the template: %s is not understood", n.Line, n.Tag)
	var scalar any
	require.NoError(p.t, n.Decode(&scalar))
	return scalar
}

func (p *Template) lookup(name string) string {
	if value, ok := p.values[name]; ok {
		return value
	}
	return name
}
