package duck

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/storage"
)

// damageWords are what DuckDB's Parquet reader says, often without naming the file.
var damageWords = []string{
	"parquet", "tprotocol", "thrift", "decompress", "zstd", "snappy", "gzip", "lz4", "brotli", "page", "out of buffer",
	"dictionary", "could not read enough bytes", "varint", "invalid string encoding", "bloom", "bit width", "bitwidth",
}

func looksLikeDamage(err error) bool {
	e, ok := errors.AsType[*Error](err)
	if !ok || slices.Contains([]string{"Binder", "Parser", "Catalog", "Conversion", "Out of Memory"}, e.Type) {
		return false
	}
	message := strings.ToLower(e.Message)
	return e.Type == "Invalid" || slices.ContainsFunc(damageWords, func(word string) bool { return strings.Contains(message, word) })
}

// Incomplete reports whether a query may have failed only because it read what the scope did not fetch.
func (s *Scope) Incomplete(err error) bool {
	return err != nil && s.Partial() && !s.Whole && (looksLikeDamage(err) || strings.HasPrefix(err.Error(), unfetched))
}

// Explain names the table and the file in an error that comes from reading one of the scope's files.
func (s *Scope) Explain(ctx context.Context, err error) error {
	e, ok := errors.AsType[*Error](err)
	if !ok {
		return err
	}
	var opened, all []*part
	s.locked(func() { opened, all = slices.Clone(s.opened), slices.Concat(s.opened, s.glanced) })
	for _, p := range all {
		if p.footer != nil && p.footer.Undecodable != nil && strings.Contains(e.Message, "BYTE_STREAM_SPLIT") {
			return p.explain(p.footer.Undecodable)
		}
	}
	for _, p := range opened {
		if p.local != "" && strings.Contains(e.Message, p.local) {
			message := strings.ReplaceAll(e.Message, p.local, storage.Redact(p.Path))
			return p.explain(failure.Corrupt.Errorf("%s", message))
		}
	}
	if !looksLikeDamage(err) {
		return err
	}
	for _, p := range opened {
		if p.local == "" || p.entry != nil && !s.Whole || p.endGroup > 0 && len(opened) > 1 {
			continue
		}
		query := "SELECT max(hash(COLUMNS(*))) FROM " + readParquet(&projection{schema: p.footer.Schema, files: []*part{p}})
		if _, own := s.db.Table(ctx, query); looksLikeDamage(own) {
			return p.explain(failure.Corrupt.Errorf("it is damaged: %s", e.Message))
		}
	}
	return err
}
