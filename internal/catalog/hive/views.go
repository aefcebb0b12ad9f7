package hive

import (
	"cmp"
	"context"
	"maps"
	"strings"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/iceberg"
)

// LoadView reads a view's current metadata.
func (c *Catalog) LoadView(ctx context.Context, id catalog.Ident) (*iceberg.View, error) {
	v, _, err := load(ctx, c, view, id, c.readView)
	return v, err
}

func (c *Catalog) readView(ctx context.Context, file string) (*iceberg.View, error) {
	return catalog.ReadView(ctx, c.files.Store, file)
}

func (c *Catalog) changeView(ctx context.Context, change catalog.ViewChange) error {
	s, before, after := swap{kind: view, id: change.View}, change.Before, change.After
	if after == nil {
		return c.drop(ctx, s)
	}
	if before != nil {
		now, e, err := load(ctx, c, view, s.id, c.readView)
		if err != nil {
			return err
		} else if now.UUID != before.UUID || now.CurrentVersionID != before.CurrentVersionID || !maps.Equal(now.Properties, before.Properties) {
			return failure.Conflict.Errorf("view %s was changed meanwhile", s.id)
		}
		s.expected = e.file()
	}
	file, err := c.files.WriteView(ctx, after, s.expected)
	if err != nil {
		return err
	}
	if before == nil {
		err = c.create(ctx, s, newEntry(view, s.id).describingView(file, after, nil))
	} else {
		err = c.replace(ctx, s, func(e entry) entry { return e.describingView(file, after, before.Properties) })
	}
	c.files.Discard(ctx, err, file)
	if failure.Is(err, failure.Invalid) && strings.HasSuffix(s.id.Name, "$macro") {
		return failure.Unsupported.Errorf("%w, so this catalog holds no macros; use CREATE TEMP MACRO", err)
	}
	return err
}

func (c *Catalog) renameView(ctx context.Context, from, to catalog.Ident) error {
	return c.rename(ctx, swap{kind: view, id: from}, to)
}

// describingView takes the properties that the view had before.
func (e entry) describingView(file string, v *iceberg.View, before iceberg.Properties) entry {
	text := v.Current().Query("hive")
	for _, r := range v.Current().Representations {
		text = cmp.Or(text, r.SQL)
	}
	return e.describing(file, v.UUID, v.Location, v.Schema(), before, v.Properties).with(record{tableOriginalText: text, tableExpandedText: text})
}
