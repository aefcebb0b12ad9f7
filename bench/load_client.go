package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/eider-lake/eider/internal/catalog/wire"
	"github.com/eider-lake/eider/internal/iceberg"
)

// restClient speaks the REST API with no cache and no retries of its own, so that what it counts is what the server answered.
type restClient struct {
	server, table, token string
	acknowledged         []int64 // snapshot ids
}

var (
	connections = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: loadClients}, Timeout: time.Minute}
	errConflict = errors.New("another client committed first")
)

func (c *restClient) signIn(ctx context.Context, credential string) error {
	id, secret, _ := strings.Cut(credential, ":")
	form := url.Values{"grant_type": {"client_credentials"}, "client_id": {id}, "client_secret": {secret}}
	var reply wire.TokenResponse
	err := c.call(ctx, http.MethodPost, "/v1/oauth/tokens", "application/x-www-form-urlencoded", []byte(form.Encode()), &reply)
	c.token = reply.AccessToken
	return err
}

func (c *restClient) load(ctx context.Context) (metadata []byte, err error) {
	var reply wire.LoadResult
	err = c.callTable(ctx, http.MethodGet, nil, &reply)
	return reply.Metadata, err
}

// commit adds a snapshot with its parent's files, which costs the server what an append does.
func (c *restClient) commit(ctx context.Context) error {
	for {
		data, err := c.load(ctx)
		if err != nil {
			return err
		}
		table, err := iceberg.ParseMetadata(data)
		if err != nil {
			return err
		}
		head := table.Head(iceberg.MainBranch)
		next := head.SnapshotFields
		next.ID, next.ParentID, next.Sequence, next.TimestampMS = rand.Int64(), &head.ID, table.LastSequence+1, time.Now().UnixMilli()
		body, err := json.Marshal(wire.CommitTableRequest{
			Requirements: iceberg.Requirements{iceberg.AssertRef{Ref: iceberg.MainBranch, SnapshotID: &head.ID}},
			Updates:      appending(&iceberg.Snapshot{SnapshotFields: next}),
		})
		if err != nil {
			return err
		}
		if err = c.callTable(ctx, http.MethodPost, body, nil); err == nil {
			c.acknowledged = append(c.acknowledged, next.ID)
		}
		if !errors.Is(err, errConflict) {
			return err
		}
	}
}

func (c *restClient) callTable(ctx context.Context, method string, body []byte, reply any) error {
	return c.call(ctx, method, "/v1/namespaces/default/tables/"+c.table, "application/json", body, reply)
}

// call returns a *url.Error if no whole answer came.
func (c *restClient) call(ctx context.Context, method, path, contentType string, body []byte, reply any) error {
	request, err := http.NewRequestWithContext(ctx, method, c.server+path, bytes.NewReader(body))
	if err != nil {
		return err
	}
	if request.Header.Set("Content-Type", contentType); c.token != "" {
		request.Header.Set("Authorization", "Bearer "+c.token)
	}
	response, err := connections.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	switch {
	case err != nil:
		return &url.Error{Op: method, URL: request.URL.String(), Err: err}
	case response.StatusCode == http.StatusConflict:
		return errConflict
	case response.StatusCode != http.StatusOK:
		return fmt.Errorf("%s %s: %s: %s", method, path, response.Status, data)
	case reply == nil:
		return nil
	}
	return json.Unmarshal(data, reply)
}
