package table

import "context"

// A Pipeline lets the writers of one item share a flush, on an engine that supports it. Without one,
// each has to wait until the commit before it is on disk, and only then can read the item.
//
// A read with a Pipeline sees the commits that the engine has accepted but not yet flushed.
// Nothing that was learned from such a read may be acted on until [Pipeline.Wait] has succeeded.
// Use a Pipeline for one attempt only.
type Pipeline struct {
	// Accepted is called by Commit, as soon as other Pipelines can read the commit.
	Accepted func()
	// Unflushed is set by the engine. It is the latest flush that a read depends on, or nil.
	Unflushed Flush
}

// Flush is some accepted commits on their way to the disk.
type Flush interface {
	// Wait returns nil once the commits are on disk.
	Wait(ctx context.Context) error
}

type pipelineKey struct{}

// WithPipeline returns a context whose calls to a Table use p, which may be nil. The context carries it through any wrappers.
func WithPipeline(ctx context.Context, p *Pipeline) context.Context {
	return context.WithValue(ctx, pipelineKey{}, p)
}

// PipelineOf returns the context's Pipeline, or nil.
func PipelineOf(ctx context.Context) *Pipeline {
	p, _ := ctx.Value(pipelineKey{}).(*Pipeline)
	return p
}

// Wait returns nil once everything that was read is on disk. After any other result, those reads must be discarded.
func (p *Pipeline) Wait(ctx context.Context) error {
	if p.Unflushed == nil {
		return nil
	}
	return p.Unflushed.Wait(ctx)
}
