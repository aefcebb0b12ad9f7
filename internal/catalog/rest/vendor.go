package rest

import (
	"cmp"
	"context"
	"strconv"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"golang.org/x/sync/semaphore"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/catalog/wire"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/storage"
)

// renewal gets a reply that holds new keys for a table.
type renewal func(context.Context) (*tableResult, error)

func (c *Catalog) reloadKeys(ctx context.Context, id catalog.Ident) (*tableResult, error) {
	if c.server.Load().offers(loadCredentials) {
		result := new(tableResult)
		known, _ := c.loaded.get(id)
		_, err := c.callForAccess(ctx, loadCredentials, id, request{action: "renew the keys to table " + id.String(), out: result, token: known.token})
		if err != nil || len(result.Credentials) > 0 {
			return result, err
		}
	}
	result, _, err := c.fetch(ctx, id, "")
	return result, err
}

// vendor keeps one table's keys fresh, for as long as anything reads the table.
type vendor struct {
	catalog  *Catalog
	location string
	renew    renewal

	renewing    *semaphore.Weighted // guards what follows
	config      iceberg.Properties
	credentials []wire.StorageCredential
	since       time.Time
}

// keysIn finds one store's keys among some properties, with the time in milliseconds at which they expire. They are zero if there are none.
type keysIn[K comparable] func(iceberg.Properties) (keys K, expires int64)

func s3Keys(p iceberg.Properties) (aws.Credentials, int64) {
	if p[accessKeyID] == "" {
		return aws.Credentials{}, 0
	}
	return aws.Credentials{AccessKeyID: p[accessKeyID], SecretAccessKey: p["s3.secret-access-key"], SessionToken: p["s3.session-token"]}, p.Int(expiresAt, 0)
}

func gcsToken(p iceberg.Properties) (string, int64) {
	return p["gcs.oauth2.token"], p.Int("gcs.oauth2.token-expires-at", 0)
}

// ofAccount finds a property that ends in an account's host, by either of its names, or in the account alone.
func ofAccount(p iceberg.Properties, name string, b storage.AzureBlob) string {
	return cmp.Or(p[name+"."+strings.Replace(b.Host, ".blob.", ".dfs.", 1)], p[name+"."+b.Host], p[name+"."+b.Account()], p[name])
}

// loan returns nil unless the properties have a token for a path on Azure or Google Cloud Storage.
func (v *vendor) loan(prefix, path string, all iceberg.Properties) *storage.Loan {
	find, endpoint := keysIn[string](gcsToken), all["gcs.service.host"]
	if b, onAzure := storage.SplitAzure(path); onAzure {
		endpoint = ofAccount(all, "adls.connection-string", b) // Iceberg's Java library takes it for a URL.
		find = func(p iceberg.Properties) (string, int64) {
			expires, _ := strconv.ParseInt(ofAccount(p, "adls.sas-token-expires-at-ms", b), 10, 64) // It need not say.
			return ofAccount(p, "adls.sas-token", b), expires
		}
	} else if !strings.HasPrefix(path, "gs:") {
		return nil
	}
	if token, _ := find(all); token == "" || v.catalog.config.NoDelegation {
		return nil
	}
	return &storage.Loan{Endpoint: endpoint, Token: func(ctx context.Context, refused string) (string, error) { return lend(ctx, v, prefix, refused, find) }}
}

// lend returns keys that have not expired, and are not those which a store has just refused.
func lend[K comparable](ctx context.Context, v *vendor, prefix string, refused K, find keysIn[K]) (keys K, err error) {
	var none K
	if err := v.renewing.Acquire(ctx, 1); err != nil {
		return none, err
	}
	defer v.renewing.Release(1)
	keys, life := current(v, prefix, find)
	now := v.catalog.now()
	usable := keys != none && keys != refused && !life.ended(now)
	if usable && !life.due(now) {
		return keys, nil
	}
	result, err := v.renew(ctx)
	switch {
	case err != nil && usable:
		return keys, nil
	case err != nil && ctx.Err() == nil && !failure.Is(err, failure.IO): // Its kind must not pass for the file's.
		return keys, failure.Denied.Errorf("the catalog's keys need renewing: %s", err)
	case err != nil:
		return keys, err
	}
	v.take(result, now)
	if keys, _ = current(v, prefix, find); keys == none {
		return keys, failure.Denied.Errorf("the catalog gives no more keys for it")
	}
	return keys, nil
}

func (v *vendor) take(result *tableResult, now time.Time) {
	v.config, v.credentials, v.since = result.Config, result.Credentials, now
}

// current returns the keys for a prefix, which is empty for those that came with none.
func current[K comparable](v *vendor, prefix string, find keysIn[K]) (none K, _ lease) {
	var best wire.StorageCredential
	for _, credential := range v.credentials {
		if strings.HasPrefix(cmp.Or(prefix, v.location+"/"), credential.Prefix) && len(credential.Prefix) >= len(best.Prefix) {
			best = credential
		}
	}
	for _, p := range []iceberg.Properties{best.Config, v.config, v.catalog.server.Load().properties} {
		if keys, expires := find(p); keys != none {
			return keys, newLease(v.since, time.UnixMilli(expires).Sub(v.since))
		}
	}
	return none, lease{}
}
