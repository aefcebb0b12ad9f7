package server

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/eider-lake/eider/internal/access"
	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/catalog/sqlcat"
	"github.com/eider-lake/eider/internal/catalog/wire"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/iceberg"
)

// A key is kept for twice as long as is promised, since servers' clocks differ.
const (
	advertisedKeyLifetime = "PT30M"
	keyLifetime           = time.Hour
)

// requestKey is a request's idempotency key, and a digest of what it asks.
type requestKey struct {
	key, fingerprint string
	lifetime         time.Duration
}

// outcome is what is kept of a reply. Tables and views are kept by name, as they are large and may come with storage keys.
type outcome struct {
	Body   any            `json:"body,omitempty"`
	Table  *catalog.Ident `json:"table,omitempty"`
	View   *catalog.Ident `json:"view,omitempty"`
	File   string         `json:"file,omitempty"`
	Filled *filled        `json:"filled,omitempty"`
}

// filled is the table to which a request has added rows.
type filled struct {
	Table catalog.Ident `json:"table"`
	UUID  string        `json:"uuid"`
}

var (
	errAnswered = errors.New("the request has been answered already")
	// finalStatuses would be the same if the request were run again on the same state.
	finalStatuses = []int{http.StatusBadRequest, http.StatusNotFound, http.StatusConflict, http.StatusUnprocessableEntity}
)

// once runs a route, unless a request with the same idempotency key has been answered.
func (c *call) once(run func(*call) (any, error)) (any, error) {
	key := c.request.Header.Get(wire.IdempotencyHeader)
	if key == "" || c.request.Method == http.MethodGet || c.request.Method == http.MethodHead || !strings.HasPrefix(c.request.URL.Path, "/v1/") {
		return run(c)
	}
	parsed, err := uuid.Parse(key)
	if err != nil {
		return nil, badRequest("the %s must be a UUID", wire.IdempotencyHeader)
	}
	c.useKey(parsed.String(), keyLifetime)
	if body, err := c.replay(); !errors.Is(err, errNew) {
		return body, err
	}
	body, err := run(c)
	if err == nil {
		return body, nil
	}
	// A twin that is under way may have caused this failure. Of the two, the one that stores its outcome first counts.
	if r := refusalOf(err); !errors.Is(err, errAnswered) && slices.Contains(finalStatuses, r.Code) {
		if failed := c.catalog.Write(c.ctx, func(w *sqlcat.Writer) { c.remember(w, r.Code, r.ErrorModel) }); failed != nil {
			err = failed
		}
	}
	if errors.Is(err, errAnswered) {
		return c.replay()
	}
	return nil, err
}

func (c *call) useKey(key string, lifetime time.Duration) {
	digest := sha256.Sum256(fmt.Appendf(nil, "%s %s %s", c.request.Method, c.request.URL.RequestURI(), c.body))
	c.key = &requestKey{key, fmt.Sprintf("%x", digest), lifetime}
}

// remember stores the request's outcome as part of a transaction, which fails if a twin has stored its own.
func (c *clerk) remember(w *sqlcat.Writer, status int, reply any) {
	if c.key == nil {
		return
	}
	text, err := json.Marshal(reply)
	w.Fail(err)
	if w.Exec(`INSERT INTO eider_requests VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7) ON CONFLICT DO NOTHING`,
		c.who.Name, c.key.key, c.key.fingerprint, status, string(text), time.Now().Add(c.key.lifetime).UnixMilli()) == 0 {
		w.Fail(errAnswered)
	}
}

var errNew = errors.New("the idempotency key is new")

func (c *call) replay() (any, error) {
	rows, err := c.query(`SELECT fingerprint, status, reply FROM eider_requests WHERE catalog_name = ?1 AND principal = ?2 AND request_key = ?3`,
		c.who.Name, c.key.key)
	var lapsed bool
	if len(rows) > 0 && err == nil {
		lapsed, err = c.forgetIfLapsed(rows[0][2])
	}
	switch {
	case err != nil:
		return nil, err
	case len(rows) == 0 || lapsed:
		return nil, errNew
	case rows[0][0] != c.key.fingerprint:
		return nil, badRequest("the %s %s was used for another request", wire.IdempotencyHeader, c.key.key)
	case sqlcat.Number(rows[0][1]) != http.StatusOK:
		r := &refusal{}
		return nil, errors.Join(json.Unmarshal([]byte(rows[0][2]), &r.ErrorModel), r)
	}
	o := outcome{Body: new(json.RawMessage)}
	if err = json.Unmarshal([]byte(rows[0][2]), &o); err == nil && o.Table != nil {
		o.Body, err = c.replayTable(*o.Table, o.File)
	} else if err == nil && o.View != nil {
		o.Body, err = c.viewResult(o.File)
	} else if len(*o.Body.(*json.RawMessage)) == 0 {
		o.Body = nil
	}
	if err != nil { // A client takes a 4xx to mean that nothing was changed, and may delete its files.
		return nil, refuse(http.StatusInternalServerError, "CommitStateUnknownException", "the request succeeded earlier, but its result cannot be read now: %v", err)
	}
	return o.Body, nil
}

// forgetIfLapsed frees a key whose rows went to a table that another has replaced. The first reply would promise rows that are not there.
func (c *call) forgetIfLapsed(reply string) (lapsed bool, err error) {
	var o outcome
	if _ = json.Unmarshal([]byte(reply), &o); o.Filled == nil { // replay reports one that cannot be read.
		return false, nil
	}
	now, err := c.catalog.Load(c.ctx, o.Filled.Table)
	if failure.Is(err, failure.NotFound) || err == nil && now.Metadata.UUID == o.Filled.UUID {
		return false, nil
	} else if err != nil {
		return false, err
	}
	return true, c.catalog.Write(c.ctx, func(w *sqlcat.Writer) { // A twin may have stored another reply by now.
		w.Exec(`DELETE FROM eider_requests WHERE catalog_name = ?1 AND principal = ?2 AND request_key = ?3 AND reply = ?4`, c.who.Name, c.key.key, reply)
	})
}

// replayTable answers with the table as it is now, which is a load; or if that is another or is not the caller's to read, as it was.
func (c *call) replayTable(id catalog.Ident, file string) (any, error) {
	then, errThen := c.catalog.Metadata(c.ctx, file)
	if now, err := c.catalog.Load(c.ctx, id); err == nil && c.who.Can(access.Select, id) && !c.isGuarded(id, now.Metadata.UUID) && (errThen != nil || then.UUID == now.Metadata.UUID) {
		if err := c.audit("load_table", id, now.Metadata.Head(iceberg.MainBranch)); err != nil {
			return nil, err
		}
		return c.changeResult(id, now.File, now.Metadata, c.mayWrite(id))
	}
	if errThen != nil {
		return nil, errThen
	}
	return plainResult(file, then)
}
