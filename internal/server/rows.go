package server

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"errors"
	"io"
	"mime"
	"net/http"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/eider-lake/eider/internal/access"
	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/catalog/wire"
	"github.com/eider-lake/eider/internal/failure"
)

const (
	// maxRowsBytes is the most that a request's rows may unpack to.
	maxRowsBytes = 64 << 20
	maxKeyBytes  = 255
	// rowsKeyLifetime is an hour longer than is promised, since servers' clocks differ.
	rowsKeyLifetime = 25 * time.Hour
)

// rowsExtensions tell the loader the format of each type of content.
var rowsExtensions = map[string]string{"application/x-ndjson": ".jsonl", "application/jsonl": ".jsonl", "application/json": ".json", "text/csv": ".csv"}

type rowsReply struct {
	Rows     int64    `json:"rows"`
	Snapshot *int64   `json:"snapshot-id"`
	Notices  []string `json:"notices,omitempty"`
}

// addRows answers once the request's rows are committed. Unlike with the catalog's routes, a refusal is not kept for its key:
// the sender may mend the table, and try again.
func (c *call) addRows(id catalog.Ident) (any, error) {
	kind, _, _ := mime.ParseMediaType(c.request.Header.Get("Content-Type"))
	key := c.request.Header.Get(wire.IdempotencyHeader)
	switch err := cmp.Or(c.need(id, access.Select, access.Modify), c.exists(tableKind, id)); {
	case err != nil:
		return nil, err
	case rowsExtensions[kind] == "":
		return nil, refuse(http.StatusUnsupportedMediaType, "BadRequestException", "the Content-Type of rows is application/x-ndjson, application/json or text/csv, not %.60q", kind)
	case len(key) > maxKeyBytes || !utf8.ValidString(key):
		return nil, badRequest("an %s is a text of at most %d bytes", wire.IdempotencyHeader, maxKeyBytes)
	}
	if err := c.unpackBody(); err != nil {
		return nil, err
	}
	if key != "" {
		c.useKey(key, rowsKeyLifetime)
		if reply, err := c.replay(); !errors.Is(err, errNew) {
			return reply, err
		}
	}
	b := &batch{call: c, table: id, extension: rowsExtensions[kind]}
	err := c.intake.add(b)
	if err != nil && key != "" { // A twin may have been committed meanwhile.
		if reply, err := c.replay(); !errors.Is(err, errNew) {
			return reply, err
		}
	}
	if _, hasStatus := errors.AsType[*refusal](err); failure.Is(err, failure.Denied) && !hasStatus && c.refuseBound(id) != nil {
		err = forbidden(id.String(), "%v", err)
	}
	return b.reply, err
}

func (c *call) unpackBody() error {
	switch encoding := strings.ToLower(c.request.Header.Get("Content-Encoding")); encoding {
	case "", "identity":
	case "gzip":
		packed, err := gzip.NewReader(bytes.NewReader(c.body))
		if err == nil {
			c.body, err = io.ReadAll(io.LimitReader(packed, maxRowsBytes+1))
		}
		if err != nil {
			return badRequest("cannot unpack the request: %v", err)
		} else if len(c.body) > maxRowsBytes {
			return refuse(http.StatusRequestEntityTooLarge, "BadRequestException", "the request unpacks to more than the limit of %d bytes", maxRowsBytes)
		}
	default:
		return refuse(http.StatusUnsupportedMediaType, "BadRequestException", "the Content-Encoding of rows is gzip or none, not %.60q", encoding)
	}
	return nil
}
