package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awsconfig "github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/aws/smithy-go"
	"github.com/aws/smithy-go/logging"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/catalog/wire"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/iceberg"
)

// What STS allows of a session.
const (
	minKeyLifetime     = 15 * time.Minute
	maxKeyLifetime     = 12 * time.Hour
	maxSessionNameSize = 64
	// maxVendedFolders keeps a policy of ordinary paths under 2,048 characters.
	maxVendedFolders = 4
)

const maxCachedKeys = 10_000

// vendor gets storage keys from STS, each set narrowed by a session policy.
type vendor struct {
	sts      *sts.Client
	role     string
	lifetime time.Duration
	settings iceberg.Properties // how clients reach the store

	mutex  sync.Mutex
	cached map[string]iceberg.Properties // by session name and policy
	of     int64                         // the period in which they were made
}

func newVendor(ctx context.Context, role string, lifetime time.Duration) (*vendor, error) {
	if !strings.HasPrefix(role, "arn:") || strings.Count(role, ":") != 5 {
		return nil, failure.Invalid.Errorf("the role %s is not an ARN such as arn:aws:iam::123456789012:role/lake", role)
	}
	if lifetime < minKeyLifetime || lifetime > maxKeyLifetime {
		return nil, failure.Invalid.Errorf("STS gives keys for %v to %v, not for %v", minKeyLifetime, maxKeyLifetime, lifetime)
	}
	config, err := awsconfig.LoadDefaultConfig(ctx, awsconfig.WithDefaultRegion("us-east-1"), awsconfig.WithLogger(logging.Nop{}))
	if err != nil {
		return nil, failure.Invalid.Errorf("the AWS configuration could not be loaded: %w", err)
	}
	v := &vendor{sts: sts.NewFromConfig(config), role: role, lifetime: lifetime, settings: iceberg.Properties{"client.region": config.Region, "s3.region": config.Region}}
	if endpoint := s3.NewFromConfig(config).Options().BaseEndpoint; endpoint != nil {
		v.settings["s3.endpoint"], v.settings["s3.path-style-access"] = *endpoint, "true"
	}
	return v, nil
}

// period counts quarters of the keys' lifetime. Keys are handed out only in the period of their making.
func (v *vendor) period() int64 { return time.Now().UnixNano() / int64(v.lifetime/4) }

func (v *vendor) keys(ctx context.Context, principal string, folders []s3Folder, enclaves []enclave) (iceberg.Properties, error) {
	_, lookAlike := v.settings["s3.endpoint"]
	session, policy := sessionName(principal), sessionPolicy(strings.Split(v.role, ":")[1], folders, !lookAlike, enclaves...)
	period := v.period()
	v.mutex.Lock()
	if v.of != period || len(v.cached) >= maxCachedKeys {
		v.cached, v.of = map[string]iceberg.Properties{}, period
	}
	cached, keys := v.cached, v.cached[session+policy]
	v.mutex.Unlock()
	if keys != nil {
		return maps.Clone(keys), nil
	}
	assumed, err := v.sts.AssumeRole(ctx, &sts.AssumeRoleInput{RoleArn: &v.role, RoleSessionName: &session, Policy: &policy, DurationSeconds: new(int32(v.lifetime.Seconds()))})
	if refused, ok := errors.AsType[smithy.APIError](err); ok {
		return nil, failure.Denied.Errorf("STS gave the server no keys for the role %s: %s: %s", v.role, refused.ErrorCode(), refused.ErrorMessage())
	} else if err != nil || assumed.Credentials == nil {
		return nil, failure.IO.Errorf("STS gave the server no keys for the role %s: %w", v.role, cmp.Or(err, errors.New("its reply is empty")))
	}
	got := assumed.Credentials
	keys = iceberg.Properties{
		"s3.access-key-id": aws.ToString(got.AccessKeyId), "s3.secret-access-key": aws.ToString(got.SecretAccessKey),
		"s3.session-token": aws.ToString(got.SessionToken), "s3.session-token-expires-at-ms": fmt.Sprint(aws.ToTime(got.Expiration).UnixMilli()),
	}
	maps.Copy(keys, v.settings)
	v.mutex.Lock()
	defer v.mutex.Unlock()
	cached[session+policy] = keys
	return maps.Clone(keys), nil
}

// sessionName shows in the store's own logs who used the keys.
func sessionName(principal string) string {
	name := strings.Map(func(r rune) rune {
		if 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' || strings.ContainsRune("+=,.@-", r) {
			return r
		}
		return '_'
	}, "eider-"+principal)
	return name[:min(len(name), maxSessionNameSize)]
}

// vend gives keys to those of the folders that are on S3, and on the server's grounds.
func (c *clerk) vend(id catalog.Ident, m *iceberg.Metadata, folders []string, writing bool) (credentials []wire.StorageCredential, err error) {
	var vended []s3Folder
	var opened []string
	borrowed, err := c.readableLoans(m)
	if err != nil {
		return nil, err
	}
	for i, folder := range slices.Concat(folders, borrowed) {
		f, onS3 := parseS3Folder(folder)
		if c.vendor == nil || !onS3 || len(vended) == maxVendedFolders {
			continue
		}
		root, err := c.grounds.holding(c.ctx, folder, false)
		if err != nil && !failure.Is(err, failure.Denied) {
			return nil, err
		} else if err != nil || root == c.grounds.place(folder) && root == c.grounds.place(c.catalog.Warehouse()) {
			continue
		}
		_, readOnly := c.grounds.holding(c.ctx, folder, true)
		if i < len(folders) {
			f.writing, opened = writing && readOnly == nil, append(opened, folder)
		}
		vended, credentials = append(vended, f), append(credentials, wire.StorageCredential{Prefix: folder})
	}
	if len(vended) == 0 {
		return nil, nil
	}
	enclaves, err := c.enclaves(id, m.UUID, opened)
	if err != nil {
		return nil, err
	}
	keys, err := c.vendor.keys(c.ctx, c.who.Name, vended, enclaves)
	if err != nil {
		return nil, err
	}
	levels := url.PathEscape(strings.ReplaceAll(id.Namespace, ".", wire.Separator))
	keys["client.refresh-credentials-endpoint"] = "v1/namespaces/" + levels + "/tables/" + url.PathEscape(id.Name) + "/credentials"
	for i := range credentials {
		credentials[i].Config = keys
	}
	return credentials, nil
}

func (c *call) loadCredentials(id catalog.Ident) (any, error) {
	m := &iceberg.Metadata{}
	folders, err := c.reserved(id)
	staged := len(folders) > 0 && c.mayCreate(id) == nil && c.exists(tableKind, id) != nil
	if staged {
		err = c.reserve(id, folders)
	} else if err == nil {
		var t *catalog.Table
		if t, err = c.readable(id); err == nil {
			m, folders = t.Metadata, catalog.FoldersOf(t.File, t.Metadata)
		}
	}
	if err != nil {
		return nil, err
	}
	credentials, err := c.vend(id, m, folders, staged || c.mayWrite(id))
	return wire.CredentialsResponse{Credentials: append([]wire.StorageCredential{}, credentials...)}, err
}
