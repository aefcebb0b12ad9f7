package ast

import (
	"context"
	"encoding/json"
	"iter"
	"maps"
	"slices"
)

// Parser is DuckDB's.
type Parser interface {
	// Tree returns the nodes of some SELECT statements.
	Tree(ctx context.Context, sql string) (Node, error)
	// Spell turns one such statement back into SQL.
	Spell(ctx context.Context, statement Node) (string, error)
}

// Node is an object of json_serialize_sql. It is shared, and must not be changed.
type Node map[string]any

// Text is a member that is a string, or "".
func (n Node) Text(key string) string {
	text, _ := n[key].(string)
	return text
}

// Child is a member that is a node, or nil.
func (n Node) Child(key string) Node {
	child, _ := n[key].(map[string]any)
	return child
}

// List is a member that is a list of nodes.
func (n Node) List(key string) (nodes []Node) {
	list, _ := n[key].([]any)
	for _, item := range list {
		if child, isNode := item.(map[string]any); isNode {
			nodes = append(nodes, child)
		}
	}
	return nodes
}

// Texts is a member that is a list of strings.
func (n Node) Texts(key string) (texts []string) {
	list, _ := n[key].([]any)
	for _, item := range list {
		if text, isText := item.(string); isText {
			texts = append(texts, text)
		}
	}
	return texts
}

// Path is the whole name of the table or function that the node stands for, or nil.
func (n Node) Path() []string { return n.Child("qualified_name").Texts("path") }

// Arguments are the expressions that a call is given.
func (n Node) Arguments() (values []Node) {
	for _, argument := range n.List("arguments") {
		values = append(values, argument.Child("expression"))
	}
	return values
}

// All yields the node and all that it holds, parents first and in one order.
func (n Node) All() iter.Seq[Node] {
	return func(yield func(Node) bool) { n.visit(yield) }
}

func (n Node) visit(yield func(Node) bool) bool {
	if !yield(n) {
		return false
	}
	for _, member := range slices.Sorted(maps.Keys(n)) {
		for child := range nodesIn(n[member]) {
			if !child.visit(yield) {
				return false
			}
		}
	}
	return true
}

// Children yields the nodes that the members hold, but for some members', in no order.
func (n Node) Children(except ...string) iter.Seq[Node] {
	return func(yield func(Node) bool) {
		for key, member := range n {
			if slices.Contains(except, key) {
				continue
			}
			for child := range nodesIn(member) {
				if !yield(child) {
					return
				}
			}
		}
	}
}

// nodesIn yields the nodes that a member holds, however deep in lists.
func nodesIn(member any) iter.Seq[Node] {
	return func(yield func(Node) bool) {
		switch member := member.(type) {
		case map[string]any:
			yield(member)
		case []any:
			for _, item := range member {
				for n := range nodesIn(item) {
					if !yield(n) {
						return
					}
				}
			}
		}
	}
}

// extent returns the first and last byte of the node's text, unless DuckDB made the node itself.
func (n Node) extent() (first, last int, written bool) {
	location, _ := n["query_location"].(json.Number)
	length, _ := n["query_location_length"].(json.Number)
	start, err := location.Int64() // None is the largest unsigned number.
	count, _ := length.Int64()
	return int(start), int(start + max(1, count) - 1), err == nil
}

// In returns the node's own part of the text that it was made from, or "".
func (n Node) In(sql string) string {
	if first, last, written := n.extent(); written && last < len(sql) {
		return sql[first : last+1]
	}
	return ""
}
