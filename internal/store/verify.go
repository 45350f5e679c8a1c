package store

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/threadroom/threadroom/internal/domain"
	"github.com/threadroom/threadroom/internal/table"
)

// VerifyOptions says how Verify works.
type VerifyOptions struct {
	// Repair rebuilds what can be derived from other items: counters, pointers, index entries, routes and keys.
	// It also puts the first release's tombstones in gaps.
	Repair bool
	// Progress, if set, is called from one goroutine at a time. total is 0 while it is not known.
	Progress func(stage string, done, total int)
}

// VerifyReport says what Verify found.
type VerifyReport struct {
	Items int `json:"items"`
	Rooms int `json:"rooms"`
	// Skipped counts the rooms that kept changing while they were being checked.
	Skipped  int       `json:"skipped"`
	Problems []Problem `json:"problems"`
}

// Problem is a broken invariant of one item.
type Problem struct {
	PK         string `json:"pk"`
	SK         string `json:"sk"`
	Text       string `json:"text"`
	Repairable bool   `json:"repairable"`
	Repaired   bool   `json:"repaired"`
}

// Verify checks every invariant of the table. It is safe on one that is in use.
func (s *Store) Verify(ctx context.Context, scanner table.Scanner, opts VerifyOptions) (VerifyReport, error) {
	progress := opts.Progress
	if progress == nil {
		progress = func(string, int, int) {}
	}
	inv := inventory{rooms: map[domain.Ref]bool{}, agents: map[string][]string{}}
	err := scanner.Scan(ctx, func(item table.Item) error {
		inv.add(item)
		progress("scanning", inv.items, 0)
		return nil
	})
	if err != nil {
		return VerifyReport{}, err
	}
	report := VerifyReport{Items: inv.items, Rooms: len(inv.rooms), Problems: []Problem{}}
	checks, done := inv.checks(s.Now(), opts.Repair), 0
	var mu sync.Mutex
	var workers errgroup.Group
	workers.SetLimit(8)
	for _, c := range checks {
		workers.Go(func() error {
			problems, err := s.runCheck(ctx, c, opts.Repair)
			mu.Lock()
			defer mu.Unlock()
			report.Problems = append(report.Problems, problems...)
			done++
			progress("checking", done, len(checks))
			if errors.Is(err, errChanged) {
				report.Skipped++
				return nil
			}
			return err
		})
	}
	err = workers.Wait()
	slices.SortStableFunc(report.Problems, func(a, b Problem) int { return cmp.Or(cmp.Compare(a.PK, b.PK), cmp.Compare(a.SK, b.SK)) })
	return report, err
}

// runCheck reports only the findings that a second run, a moment later, repeats.
// A commit that is half visible looks just like damage.
func (s *Store) runCheck(ctx context.Context, c check, repair bool) (problems []Problem, _ error) {
	run := func() ([]finding, error) {
		ctx, cancel := context.WithTimeout(ctx, 10*time.Minute) // longer than Timeout, since a check reads a whole room
		defer cancel()
		return s.retry(ctx, func(tx *Tx) ([]finding, error) { return c(tx), nil })
	}
	first, err := run()
	if len(first) == 0 && !errors.Is(err, errChanged) {
		return nil, err
	}
	time.Sleep(100 * time.Millisecond)
	second, err := run()
	seen := map[Key]bool{}
	for _, f := range first {
		seen[f.key] = true
	}
	for _, f := range second {
		if !seen[f.key] {
			err = errChanged
			continue
		}
		problem := Problem{PK: f.key.PK, SK: f.key.SK, Text: f.text, Repairable: f.fix != nil}
		if repair && problem.Repairable {
			failure := s.Exec(ctx, func(tx *Tx) error { f.fix(tx); return nil })
			if problem.Repaired = failure == nil; !errors.Is(failure, errChanged) {
				err = cmp.Or(err, failure)
			}
		}
		problems = append(problems, problem)
	}
	return problems, err
}
