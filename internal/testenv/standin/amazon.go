package standin

import (
	"cmp"
	"encoding/json"
	"net/http"
	"regexp"
	"strings"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/catalog/wire"
	"github.com/eider-lake/eider/internal/iceberg"
)

// playAmazon sets the prefix, and takes away what Amazon's services do not have.
func (s *REST) playAmazon() {
	o := &s.options
	lacking := []string{"registerTable", "loadCredentials", "signRequest", "commitTransaction", "listViews", "createView", "loadView", "replaceView", "dropView", "renameView"}
	switch o.Service {
	case "s3tables":
		o.Config.Defaults, o.Without = iceberg.Properties{"prefix": uriEncode(BucketARN)}, append(lacking, "updateProperties")
	case "glue":
		o.Config.Overrides, o.Without = iceberg.Properties{"prefix": "catalogs/" + Account}, append(lacking, "renameTable")
	}
	if prefix := cmp.Or(o.Config.Overrides["prefix"], o.Config.Defaults["prefix"]); prefix != "" {
		s.prefix = "/" + prefix
	}
}

var bucketName = regexp.MustCompile(`^[a-z0-9][a-z0-9_]{0,254}$`)

// enforceLimits refuses what Amazon documents that it refuses.
func (s *REST) enforceLimits(r Request) error {
	var table wire.CreateTableRequest
	var namespace wire.NamespaceDescription
	_, _ = json.Unmarshal(r.Body, &table), json.Unmarshal(r.Body, &namespace) // Most requests are neither.
	query, onGlue := r.URL.Query(), s.options.Service == "glue"
	name := cmp.Or(table.Name, namespace.Namespace.String(), r.PathValue("table"), r.PathValue("namespace"), "none")
	for _, limit := range []struct {
		broken  bool
		message string
	}{
		{r.Operation == "getConfig" && query.Get("warehouse") != map[bool]string{true: Account, false: BucketARN}[onGlue], "Unknown warehouse"},
		{table.StageCreate, "This operation is not supported"},
		{len(namespace.Namespace) > 1 || query.Has("parent") || strings.Contains(r.PathValue("namespace"), wire.Separator), "Multipart namespaces are not supported"},
		{onGlue && r.Operation == "createTable" && table.Location == "", "Location information cannot be null while creating an iceberg table"},
		{onGlue && query.Get("purgeRequested") == "true", "PurgeRequested cannot be true for Glue iceberg tables"},
		{!onGlue && table.Location != "", "The service chooses the location"},
		{!onGlue && r.Operation == "dropTable" && query.Get("purgeRequested") != "true", "S3 Tables only supports dropping tables with purge enabled"},
		{!onGlue && (!bucketName.MatchString(name) || strings.HasPrefix(namespace.Namespace.String(), "aws")), "The specified name is not valid"},
		{!onGlue && r.Operation == "createNamespace" && len(namespace.Properties) > 0 && namespace.Properties["owner"] == "", "Only the owner property is supported"},
		{r.Operation == "updateTable" && s.metadataSize(r)+len(r.Body) > map[bool]int{true: 20 << 20, false: 5 << 20}[onGlue], "The table metadata is too large"},
	} {
		if limit.broken {
			return refusal{http.StatusBadRequest, "InvalidInputException", limit.message}
		}
	}
	return nil
}

func (s *REST) metadataSize(r Request) int {
	t, err := s.Catalog.Load(r.Context(), catalog.Ident{Namespace: r.PathValue("namespace"), Name: r.PathValue("table")})
	if err != nil {
		return 0
	}
	data, _ := t.Metadata.Encode()
	return len(data)
}
