package tabletest

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/threadroom/threadroom/internal/table"
)

func (h handler) Get(ctx context.Context, keys []table.Key) (map[table.Key]table.Item, error) {
	if err := cmp.Or(table.CheckGet(keys), ctx.Err()); err != nil {
		return nil, err
	}
	found := map[table.Key]table.Item{}
	if len(keys) == 0 {
		return found, nil
	}
	p := h.plan(Call{Handler: h.name, Keys: keys})
	var early, late []table.Key
	for _, key := range keys {
		if p.TornReads && p.random("tear", key).IntN(2) == 0 {
			late = append(late, key)
		} else {
			early = append(early, key)
		}
	}
	err := h.read(ctx, &p,
		func(now time.Time) error { return h.get(early, now, found) },
		func(now time.Time) error { return h.get(late, now, found) })
	if err != nil {
		return nil, err
	}
	return found, nil
}

func (h handler) Query(ctx context.Context, q table.Query) (table.Page, error) {
	if err := cmp.Or(table.CheckQuery(q), ctx.Err()); err != nil {
		return table.Page{}, err
	}
	p := h.plan(Call{Handler: h.name, Query: &q})
	var page table.Page
	begin := func(now time.Time) (err error) {
		page, err = h.query(q, now)
		return err
	}
	// A torn query keeps a random prefix of the page, and reads the rest again later.
	resume := func(now time.Time) error {
		if !p.TornReads || len(page.Items) == 0 {
			return nil
		}
		kept := page.Items[:1+p.random("tear").IntN(len(page.Items))]
		rest := q
		rest.After = &kept[len(kept)-1]
		more, err := h.query(rest, now)
		page = firstPage(q, append(kept, more.Items...))
		return err
	}
	if err := h.read(ctx, &p, begin, resume); err != nil {
		return table.Page{}, err
	}
	return page, nil
}

// read runs first when the request reaches the table, and second just before the response leaves.
func (f *Faulty) read(ctx context.Context, p *plan, first, second func(now time.Time) error) error {
	err := p.refusal()
	if err != nil {
		return p.answer(ctx, p.out+p.work, err)
	}
	if !sleep(ctx, p.out) {
		return cancelledErr(ctx)
	}
	f.at(func(now time.Time) { err = first(now) })
	if !sleep(ctx, p.work) {
		return cancelledErr(ctx)
	}
	if err == nil {
		f.at(func(now time.Time) { err = second(now) })
	}
	return p.answer(ctx, 0, err)
}

// get adds the items to found, as they appear at now.
func (f *Faulty) get(keys []table.Key, now time.Time, found map[table.Key]table.Item) error {
	if len(keys) == 0 {
		return nil
	}
	stored, err := f.inner.Get(context.Background(), keys)
	for _, key := range keys {
		item, stale := f.staleRows.rows(table.Primary, key.PK, now)[row{key.SK, key}]
		if !stale {
			item = lookup(stored, key)
		}
		if item != nil {
			found[key] = *item
		}
	}
	return err
}

// query returns the page as it appears at now.
func (f *Faulty) query(q table.Query, now time.Time) (table.Page, error) {
	if q.Index != table.Primary && !f.frozen.IsZero() {
		now = f.frozen
	}
	stale := f.staleRows.rows(q.Index, q.PK, now)
	if len(stale) == 0 {
		return f.inner.Query(context.Background(), q)
	}
	items, err := All(context.Background(), f.inner, table.Query{Index: q.Index, PK: q.PK, From: q.From, To: q.To})
	if err != nil {
		return table.Page{}, err
	}
	items = slices.DeleteFunc(items, func(item table.Item) bool {
		_, replaced := stale[rowOf(q.Index, &item)]
		return replaced
	})
	for r, item := range stale {
		if item != nil && r.sk >= q.From && (q.To == "" || r.sk <= q.To) {
			items = append(items, *item)
		}
	}
	order := func(a, b table.Item) int {
		if q.Descending {
			a, b = b, a
		}
		return rowOf(q.Index, &a).compare(rowOf(q.Index, &b))
	}
	items = slices.DeleteFunc(items, func(item table.Item) bool { return q.After != nil && order(item, *q.After) <= 0 })
	slices.SortFunc(items, order)
	return firstPage(q, items), nil
}

// firstPage returns the first page of items.
func firstPage(q table.Query, items []table.Item) table.Page {
	total := 0
	for i := range items {
		if total += items[i].Size(); q.PageFull(i+1, total) {
			return table.Page{Items: items[:i+1], More: true}
		}
	}
	return table.Page{Items: items}
}

// All reads every page of a query.
func All(ctx context.Context, tbl table.Table, q table.Query) ([]table.Item, error) {
	var items []table.Item
	for {
		page, err := tbl.Query(ctx, q)
		items = append(items, page.Items...)
		if err != nil || !page.More {
			return items, err
		}
		q.After = &items[len(items)-1]
	}
}
