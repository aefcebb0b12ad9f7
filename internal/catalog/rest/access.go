package rest

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"golang.org/x/sync/semaphore"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/catalog/wire"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/storage"
	"github.com/eider-lake/eider/internal/storage/routing"
	"github.com/eider-lake/eider/internal/storage/s3"
)

// storeFor returns the Store that reaches a table's files as the server says.
func (c *Catalog) storeFor(id catalog.Ident, location string, result *tableResult, renew renewal) (storage.Store, error) {
	s := c.server.Load()
	vendor := &vendor{catalog: c, location: location, renew: renew, renewing: semaphore.NewWeighted(1)}
	vendor.take(result, c.now())
	var grants []routing.Grant
	for _, credential := range append(slices.Clone(result.Credentials), wire.StorageCredential{}) {
		binding := layered(s.overrides, result.Config, credential.Config)
		all := layered(s.defaults, binding)
		grant := s3.Grant{Prefix: credential.Prefix, Defaults: placeIn(s.defaults, all), Overrides: placeIn(binding, all)}
		if grant.Defaults.Region = cmp.Or(grant.Defaults.Region, c.config.DefaultRegion); c.config.SigV4 != nil {
			grant.Secret = c.config.SigV4.Secret
		}
		hasKeys := all[accessKeyID] != "" && !c.config.OnlySigning
		switch {
		case c.config.NoDelegation:
		case hasKeys:
			grant.Keys = func(ctx context.Context, refused *aws.Credentials) (aws.Credentials, error) {
				return lend(ctx, vendor, credential.Prefix, *cmp.Or(refused, &aws.Credentials{}), s3Keys)
			}
		case all.Bool("s3.remote-signing-enabled", result.Signing != nil):
			signer, err := c.newSigner(id, all, result.Signing)
			if err != nil {
				return nil, err
			}
			grant.Sign = signer.sign
		}
		grants = append(grants, routing.Grant{Grant: grant, Loan: func(path string) *storage.Loan { return vendor.loan(credential.Prefix, path, all) }})
	}
	if c.config.KeepFiles {
		return keptFiles{c.config.Router.Granted(grants)}, nil
	}
	return c.config.Router.Granted(grants), nil
}

const (
	accessKeyID = "s3.access-key-id"
	expiresAt   = "s3.session-token-expires-at-ms"
)

// placeIn reads one layer of all the properties.
func placeIn(p, all iceberg.Properties) s3.Place {
	place := s3.Place{Endpoint: p["s3.endpoint"], Region: cmp.Or(p["s3.region"], p["client.region"])}
	place.URLStyle = map[string]string{"true": "path", "false": "vhost"}[p.Word("s3.path-style-access", "")]
	if kind := all.Word("s3.sse.type", "none"); kind != "none" && p["s3.sse.type"]+p["s3.sse.key"] != "" {
		place.Encryption = s3.Encryption{Type: kind, Key: all["s3.sse.key"]}
	}
	return place
}

// keptFiles is the Store of a table whose files only the service may delete.
type keptFiles struct{ storage.Store }

func (keptFiles) Delete(_ context.Context, path string) error {
	return failure.Unsupported.Errorf("cannot delete %s: the catalog deletes files itself (REMOVE_FILES_ON_DELETE is false)", path)
}

// harmless are the properties whose values may be shown. A server can put a secret under any other name.
var harmless = []string{
	"client.region", "s3.region", "s3.endpoint", "s3.path-style-access", "s3.remote-signing-enabled", "s3.cross-region-access-enabled",
	"s3.sse.type", expiresAt, "expiration-time", "scan-planning-mode", "io-impl", "client.refresh-credentials-endpoint",
	"gcs.service.host", "gcs.project-id", "gcs.oauth2.token-expires-at",
}

func (r *tableResult) shown(url string) *catalog.Reply {
	redact := func(p iceberg.Properties) iceberg.Properties {
		p = layered(p)
		for key := range p {
			if !slices.Contains(harmless, key) {
				p[key] = redacted
			}
		}
		return p
	}
	reply := &catalog.Reply{URL: url, Config: redact(r.Config), Credentials: map[string]iceberg.Properties{}}
	for _, credential := range r.Credentials {
		reply.Credentials[credential.Prefix] = redact(credential.Config)
	}
	return reply
}

// readOnly is the Store of a table whose keys cannot write. It gives the catalog's reason, which the storage does not know.
type readOnly struct {
	storage.Store
	refusal error
}

// asPermitted returns the store as it is, unless the reply says that its keys only read.
func (r *tableResult) asPermitted(store storage.Store) storage.Store {
	if reason := r.Config[wire.ReadOnlyProperty]; reason != "" {
		return readOnly{store, catalog.Forbidden(reason)}
	}
	return store
}

func (r readOnly) Write(context.Context, string, []byte) error { return r.refusal }
func (r readOnly) Put(context.Context, string, string) error   { return r.refusal }
func (r readOnly) Delete(context.Context, string) error        { return r.refusal }

// delegations lists the kinds of access to a table's files to ask for, in turn.
func (c *Catalog) delegations() []string {
	switch {
	case c.config.OnlySigning:
		return []string{"remote-signing"}
	case c.config.NoDelegation:
		return []string{""}
	}
	return []string{"vended-credentials,remote-signing", "vended-credentials", ""}
}

// callForAccess is call, for a request whose reply may give access to a table's files.
// Polaris answers 400 where it cannot give what was asked for, so then less is asked for.
func (c *Catalog) callForAccess(ctx context.Context, endpoint string, id catalog.Ident, r request) (answer *reply, err error) {
	delegations, lasting := c.delegations(), true
	for i := int(c.refusedDelegations.Load()); i < len(delegations); i++ {
		attempt := r
		if attempt.header = r.header.Clone(); attempt.header == nil {
			attempt.header = http.Header{}
		}
		if delegations[i] != "" {
			attempt.header.Set(wire.DelegationHeader, delegations[i])
		}
		err = c.call(ctx, endpoint, id, &attempt)
		if answer = attempt.answer; !refusesAccess(err) {
			if err == nil && lasting {
				c.refusedDelegations.Store(int32(i))
			}
			break
		}
		lasting = lasting && !strings.Contains(err.Error(), "requested for table") // Other tables may still have keys.
	}
	return answer, err
}

func refusesAccess(err error) bool {
	return failure.Is(err, failure.Invalid) && mentions(strings.ToLower(err.Error()), []string{"delegation", "vending", "vended", "remote signing", "remote-signing"})
}
