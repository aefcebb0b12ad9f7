package routing

import (
	"maps"
	"strings"

	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/storage"
	"github.com/eider-lake/eider/internal/storage/azure"
	"github.com/eider-lake/eider/internal/storage/gcs"
	"github.com/eider-lake/eider/internal/storage/hdfs"
)

// service is all that sets one client apart from another, where that is not S3's.
type service struct {
	kind, host string
	secret     *Secret
}

// otherStore returns the store of a canonical path on Azure, Google Cloud Storage or HDFS; or nil if S3's protocol is to reach it.
func (r *Router) otherStore(path string, grant Grant) (store storage.Store, err error) {
	var loan *storage.Loan
	if grant.Loan != nil {
		loan = grant.Loan(path)
	}
	scheme, rest := storage.SplitScheme(path)
	switch b, onAzure := storage.SplitAzure(path); {
	case onAzure && (b.Container == "" || strings.ContainsAny(b.Container+b.Host, "*?[ @")):
		return nil, failure.Invalid.Errorf("a path must name a container, as in az://container/file or abfss://container@account.dfs.core.windows.net/file")
	case onAzure:
		store, err = lent(r, loan, service{"azure", b.Host, r.secretFor(path)}, func(o storage.Options) (*azure.Store, error) { return azure.New(o, b.Host) })
	case scheme == "hdfs":
		host, _ := storage.SplitService(path)
		store, err = client(r, service{kind: scheme, host: host}, func(o storage.Options) (*hdfs.Store, error) { return hdfs.New(o, host) })
	case scheme != "gs" || loan == nil && r.secretFor(path).usesHMAC():
		return nil, nil
	case strings.HasPrefix(rest+"/", "///") || !strings.HasPrefix(rest, "//"):
		return nil, failure.Invalid.Errorf("a path must start with a bucket's name, as in gs://bucket/key")
	default:
		key := service{kind: scheme}
		if loan == nil {
			key.secret = r.secretFor(path)
		}
		store, err = lent(r, loan, key, gcs.New)
	}
	if err != nil {
		return nil, failure.KindOf(err).Errorf("cannot use %s: %w", path, err)
	}
	return store, nil
}

// client makes one at first need. The settings that are for S3 alone do not reach it.
func client[S storage.Store](r *Router, key service, open func(storage.Options) (S, error)) (S, error) {
	if known, is := r.others[key].(S); is {
		return known, nil
	}
	o := r.optionsFor(nil)
	if delete(o, "endpoint"); key.secret != nil {
		maps.Copy(o, key.secret.Options)
		o["provider"] = key.secret.Provider
	}
	store, err := open(o)
	if err == nil {
		r.others[key] = store
	}
	return store, err
}

type borrower[S any] interface {
	storage.Store
	Under(*storage.Loan) (S, error)
}

// lent is client, under a loan if there is one.
func lent[S borrower[S]](r *Router, loan *storage.Loan, key service, open func(storage.Options) (S, error)) (S, error) {
	store, err := client(r, key, open)
	if loan == nil || err != nil {
		return store, err
	}
	return store.Under(loan)
}

// usesHMAC reports whether a secret, which may be nil, has Google Cloud Storage reached through its S3 interface.
func (s *Secret) usesHMAC() bool { return s != nil && s.Options["bearer_token"] == "" }
