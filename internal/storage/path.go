package storage

import (
	"slices"
	"strings"
)

// LocalPath returns the operating system's path for a bare path or a file: URI.
// It never percent-decodes, since Iceberg writers never encode.
func LocalPath(path string) (string, bool) {
	switch scheme, rest := SplitScheme(path); scheme {
	case "":
		return path, true
	case "file":
		authority, hasAuthority := strings.CutPrefix(rest, "//")
		if !hasAuthority {
			return rest, true
		}
		if host, file, _ := strings.Cut(authority, "/"); host == "" || strings.EqualFold(host, "localhost") {
			return "/" + file, true
		}
	}
	return "", false
}

// IsRemote reports whether path names something other than a local file.
func IsRemote(path string) bool {
	_, local := LocalPath(path)
	return !local
}

// Join appends parts to base with single slashes. Unlike path.Join it cleans
// nothing, since "//" and ".." are ordinary text in an object's key.
func Join(base string, parts ...string) string {
	for _, part := range parts {
		switch {
		case part == "":
		case base == "":
			base = part
		default:
			base = WithSlash(base) + strings.TrimLeft(part, "/")
		}
	}
	return base
}

// WithSlash ends folder with one slash, or with the several of a root such as file:///.
func WithSlash(folder string) string {
	trimmed := strings.TrimRight(folder, "/")
	if scheme, rest := SplitScheme(folder); scheme != "" && strings.Trim(rest, "/") == "" {
		return folder
	}
	return trimmed + "/"
}

// SplitScheme cuts "S3://b/k" into "s3" and "//b/k". A bare path has no scheme.
func SplitScheme(path string) (scheme, rest string) {
	end := strings.Index(path, ":/")
	if end < 2 {
		return "", path
	}
	for i, c := range path[:end] {
		letter := 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z'
		if !letter && (i == 0 || !strings.ContainsRune("0123456789+-.", c)) {
			return "", path
		}
	}
	return strings.ToLower(path[:end]), path[end+1:]
}

// Canonical gives one spelling to the schemes that mean the same service.
func Canonical(path string) string {
	switch scheme, rest := SplitScheme(path); scheme {
	case "":
		return path
	case "s3a", "s3n":
		return "s3:" + rest
	case "gcs":
		return "gs:" + rest
	default:
		return scheme + ":" + rest
	}
}

// IsWeb reports whether path is an http:// or https:// address.
func IsWeb(path string) bool {
	scheme, _ := SplitScheme(path)
	return scheme == "http" || scheme == "https"
}

// Redact returns path as it may be shown: a web address loses its user,
// password and query, which often hold a key.
func Redact(path string) string {
	if !IsWeb(path) {
		return path
	}
	scheme, rest := SplitScheme(path)
	rest, _, _ = strings.Cut(strings.TrimPrefix(rest, "//"), "?")
	authority, _, _ := strings.Cut(rest, "/")
	return scheme + "://" + rest[strings.LastIndex(authority, "@")+1:]
}

// WithoutScheme is the same for file:/x and /x, and for s3://b/k and s3a://b/k.
func WithoutScheme(file string) string {
	if local, isLocal := LocalPath(file); isLocal {
		return local
	}
	_, rest, _ := strings.Cut(file, ":")
	return rest
}

// SplitBucket cuts "s3://b/k" or "gs://b/k" into "b" and "k".
func SplitBucket(path string) (bucket, key string) {
	_, rest := SplitScheme(path)
	bucket, key, _ = strings.Cut(strings.TrimPrefix(rest, "//"), "/")
	return bucket, key
}

// AzureBlob is a path on Azure, taken apart. Host is "" if the path names no account.
type AzureBlob struct{ Host, Container, Name string }

// SplitAzure reads az://container/name, az://account.blob.core.windows.net/container/name and abfss://container@account.dfs.core.windows.net/name,
// under any of Azure's schemes.
func SplitAzure(path string) (b AzureBlob, onAzure bool) {
	scheme, rest := SplitScheme(path)
	if !slices.Contains([]string{"az", "azure", "abfs", "abfss", "wasb", "wasbs"}, scheme) {
		return b, false
	}
	b.Container, b.Name, _ = strings.Cut(strings.TrimPrefix(rest, "//"), "/")
	if container, host, both := strings.Cut(b.Container, "@"); both {
		b.Host, b.Container = host, container
	} else if strings.Contains(b.Container, ".") { // No container's name has a dot.
		b.Host = b.Container
		b.Container, b.Name, _ = strings.Cut(b.Name, "/")
	}
	b.Host = strings.Replace(strings.ToLower(b.Host), ".dfs.", ".blob.", 1) // Data Lake's files are blobs too.
	return b, true
}

// Account is the storage account's name, or "".
func (b AzureBlob) Account() string {
	account, _, _ := strings.Cut(b.Host, ".")
	return account
}

// SplitService cuts a remote path into the service that it names, which may go by other names too, and its place there.
// The service is an Azure account or an HDFS name node, and "" for a bucket.
func SplitService(path string) (service, place string) {
	if b, onAzure := SplitAzure(path); onAzure {
		return b.Account(), b.Container + "/" + b.Name
	}
	scheme, rest := SplitScheme(path)
	if authority, has := strings.CutPrefix(rest, "//"); scheme == "hdfs" && has {
		service, place, _ = strings.Cut(authority, "/")
		return service, "/" + place
	}
	return "", rest
}
