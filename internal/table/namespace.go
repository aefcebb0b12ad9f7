package table

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/iceberg"
)

// DefaultNamespace is always there: the catalog gets it with the first table in it.
const DefaultNamespace = "default"

// Namespaces lists the namespaces, in order.
func (tx *Transaction) Namespaces(ctx context.Context) ([]string, error) {
	names, err := tx.storedNamespaces(ctx)
	if !slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, DefaultNamespace) }) {
		names = append(slices.Clone(names), DefaultNamespace)
	}
	return slices.Sorted(slices.Values(names)), err
}

func (tx *Transaction) storedNamespaces(ctx context.Context) ([]string, error) {
	if tx.namespaces == nil {
		names, err := tx.catalog.Namespaces(ctx)
		if err != nil {
			return nil, err
		}
		tx.namespaces = append([]string{}, names...)
	}
	return tx.namespaces, nil
}

func (tx *Transaction) needNamespace(ctx context.Context, name string) error {
	names, err := tx.storedNamespaces(ctx)
	if err != nil || slices.Contains(names, name) {
		return err
	}
	if name != DefaultNamespace {
		return failure.NotFound.Errorf("schema %s.%s does not exist", tx.name, name)
	}
	tx.namespaces = append(tx.namespaces, name)
	tx.changes = append(tx.changes, catalog.NamespaceChange{Name: name, Create: true, Implicit: true})
	return nil
}

// CreateNamespace stages a namespace that does not exist.
func (tx *Transaction) CreateNamespace(ctx context.Context, name string, properties iceberg.Properties) error {
	_, err := tx.storedNamespaces(ctx)
	tx.namespaces = append(tx.namespaces, name)
	tx.changes = append(tx.changes, catalog.NamespaceChange{Name: name, Create: true, Set: properties})
	return err
}

// DropNamespace stages the removal of an empty namespace.
func (tx *Transaction) DropNamespace(ctx context.Context, name string) error {
	names, err := tx.storedNamespaces(ctx)
	if slices.Contains(names, name) {
		tx.namespaces = slices.DeleteFunc(names, func(other string) bool { return other == name })
		tx.changes = append(tx.changes, catalog.NamespaceChange{Name: name, Drop: true})
	}
	return err
}

// AlterNamespace stages changes to a namespace's properties.
func (tx *Transaction) AlterNamespace(ctx context.Context, name string, set iceberg.Properties, remove []string) error {
	err := tx.needNamespace(ctx, name)
	tx.changes = append(tx.changes, catalog.NamespaceChange{Name: name, Set: set, Remove: remove})
	return err
}

// NamespaceProperties returns a namespace's properties with the transaction's own changes.
func (tx *Transaction) NamespaceProperties(ctx context.Context, name string) (iceberg.Properties, error) {
	properties, err := tx.catalog.NamespaceProperties(ctx, name)
	if failure.Is(err, failure.NotFound) {
		properties, err = iceberg.Properties{}, nil
	}
	for _, change := range tx.changes {
		if change.Name == name && err == nil {
			maps.DeleteFunc(properties, func(key, _ string) bool { return change.Drop || slices.Contains(change.Remove, key) })
			maps.Copy(properties, change.Set)
		}
	}
	return properties, err
}
