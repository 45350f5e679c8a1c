package local

import (
	"context"
	"fmt"
	"os"
	"sync/atomic"

	"github.com/aws/aws-sdk-go-v2/config"

	"github.com/threadroom/threadroom/api"
	"github.com/threadroom/threadroom/internal/agent"
	"github.com/threadroom/threadroom/internal/agent/bedrock"
	"github.com/threadroom/threadroom/internal/agent/openai"
)

// environmentModels returns the providers that the environment variables configure.
func environmentModels() map[string]agent.Model {
	models := map[string]agent.Model{api.ProviderBedrock: new(lazyBedrock)}
	if baseURL, key := os.Getenv("OPENAI_BASE_URL"), os.Getenv("OPENAI_API_KEY"); baseURL != "" || key != "" {
		models[api.ProviderOpenAI] = openai.New(baseURL, func(context.Context) (string, error) { return key, nil })
	}
	return models
}

// lazyBedrock loads the AWS configuration at the first answer, so that a broken profile
// affects only those who use Bedrock. If loading fails, the next answer tries again.
type lazyBedrock struct{ model atomic.Pointer[bedrock.Model] }

func (l *lazyBedrock) Answer(ctx context.Context, prompt agent.Prompt, emit func(string)) (string, error) {
	if l.model.Load() == nil {
		cfg, err := config.LoadDefaultConfig(ctx)
		if err != nil {
			return "", fmt.Errorf("load the AWS configuration for Bedrock: %w", err)
		}
		l.model.CompareAndSwap(nil, bedrock.New(cfg))
	}
	return l.model.Load().Answer(ctx, prompt, emit)
}
