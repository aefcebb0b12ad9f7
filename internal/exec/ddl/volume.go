package ddl

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/exec/write"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/idle"
	"github.com/eider-lake/eider/internal/lake"
	"github.com/eider-lake/eider/internal/query"
	"github.com/eider-lake/eider/internal/spell"
	"github.com/eider-lake/eider/internal/storage"
	"github.com/eider-lake/eider/internal/syntax"
)

// volumeLake is the lake that keeps the volumes which a statement makes or drops.
func volumeLake(st *query.Statement) (*lake.Lake, error) {
	l := st.CurrentLake()
	if st.Tx.Explicit {
		return nil, failure.Unsupported.Errorf("an external volume cannot be made or dropped inside a transaction")
	}
	_, err := write.UpkeepIn(st, l)
	return l, err
}

func findVolume(st *query.Statement, l *lake.Lake, name string) (*catalog.Volume, error) {
	volumes, err := l.Volumes.Volumes(st.Ctx)
	if err != nil {
		return nil, err
	}
	var names []string
	for _, v := range volumes {
		if names = append(names, v.Name); strings.EqualFold(v.Name, name) {
			return &v, nil
		}
	}
	return nil, failure.NotFound.Errorf("external volume %s does not exist%s", name, cmp.Or(spell.Suggest(name, names), "; make it with CREATE EXTERNAL VOLUME"))
}

// CreateVolume runs CREATE EXTERNAL VOLUME.
func CreateVolume(st *query.Statement, s *syntax.CreateVolume) error {
	volume, err := describeVolume(s)
	if err != nil {
		return err
	}
	l, err := volumeLake(st)
	if err != nil {
		return err
	}
	switch _, err := findVolume(st, l, s.Name); {
	case err != nil && !failure.Is(err, failure.NotFound):
		return err
	case err == nil && s.IfNotExists:
		return nil
	case err == nil && !s.Replace:
		return failure.Exists.Errorf("external volume %s already exists", s.Name)
	}
	return l.Volumes.PutVolume(st.Ctx, volume)
}

var volumeSettings = []string{"STORAGE_PROVIDER", "STORAGE_BASE_URL", "ALLOW_WRITES", "ENCRYPTION.TYPE"}

func describeVolume(s *syntax.CreateVolume) (catalog.Volume, error) {
	settings := s.Settings
	v := catalog.Volume{Name: s.Name, Location: settings["STORAGE_BASE_URL"], ReadOnly: !syntax.IsTrue(cmp.Or(settings["ALLOW_WRITES"], "true"))}
	if encryption := cmp.Or(strings.ToUpper(settings["ENCRYPTION.TYPE"]), "NONE"); encryption != "NONE" && encryption != "AWS_SSE_S3" {
		return v, failure.Unsupported.Errorf("a volume's ENCRYPTION %s is not supported; give a secret a KMS_KEY_ID, or make that the bucket's default", encryption)
	}
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		if strings.HasPrefix(name, "CREDENTIALS.") || name == "STORAGE_ENDPOINT" {
			return v, failure.Unsupported.Errorf("a volume is stored in the catalog, so it takes no keys or endpoint; give those with CREATE SECRET or SET s3_…")
		} else if !slices.Contains(volumeSettings, name) && !idle.Is(idle.VolumeSetting, name) {
			return v, failure.Unsupported.Errorf("the volume setting %s is not supported", name)
		}
	}
	scheme, rest, _ := strings.Cut(v.Location, "://")
	switch provider := strings.ToUpper(settings["STORAGE_PROVIDER"]); {
	case provider == "" || v.Location == "":
		return v, failure.Invalid.Errorf("external volume %s needs STORAGE_LOCATIONS with a STORAGE_PROVIDER and a STORAGE_BASE_URL", s.Name)
	case provider == "LOCAL" && (rest == "" || scheme == "file"):
		v.Location = lake.Absolute(v.Location)
	case provider == "LOCAL":
		return v, failure.Invalid.Errorf("the STORAGE_BASE_URL of a LOCAL volume is a folder, not %s", storage.Redact(v.Location))
	case provider == "GCS" || provider == "AZURE" || provider == "HDFS":
		v.Location = strings.TrimRight(storage.Canonical(v.Location), "/")
		b, onAzure := storage.SplitAzure(v.Location)
		if onAzure && b.Host != "" { // Snowflake's azure:// is one that other engines do not know.
			v.Location = strings.TrimRight("abfss://"+b.Container+"@"+strings.Replace(b.Host, ".blob.", ".dfs.", 1)+"/"+b.Name, "/")
		}
		if fits := map[string]bool{"AZURE": onAzure, "GCS": strings.HasPrefix(v.Location, "gs://"), "HDFS": strings.HasPrefix(v.Location, "hdfs://")}; !fits[provider] {
			return v, failure.Invalid.Errorf("the STORAGE_BASE_URL %s is not one of the provider %s", storage.Redact(v.Location), provider)
		}
	case !slices.Contains([]string{"S3", "S3GOV", "S3COMPAT"}, provider):
		return v, failure.Unsupported.Errorf("the STORAGE_PROVIDER %s is not supported; use S3, GCS, AZURE, HDFS or LOCAL", provider)
	case !slices.Contains([]string{"s3", "s3a", "s3gov", "s3compat"}, strings.ToLower(scheme)) || strings.Trim(rest, "/") == "":
		return v, failure.Invalid.Errorf("the STORAGE_BASE_URL of an S3 volume looks like s3://bucket/prefix/, not %s", storage.Redact(v.Location))
	default:
		v.Location = "s3://" + strings.TrimRight(rest, "/")
	}
	return v, nil
}

// DropVolume runs DROP EXTERNAL VOLUME.
func DropVolume(st *query.Statement, s *syntax.DropVolume) error {
	l, err := volumeLake(st)
	if err == nil {
		_, err = findVolume(st, l, s.Name)
	}
	if err == nil {
		return l.Volumes.DropVolume(st.Ctx, s.Name)
	} else if s.IfExists && failure.Is(err, failure.NotFound) {
		return nil
	}
	return err
}

// folderInVolume is where a table that names a volume or a base location is to go.
func folderInVolume(st *query.Statement, l *lake.Lake, volumeName, base string) (string, error) {
	root := l.Warehouse()
	if volumeName != "" {
		volume, err := findVolume(st, l, volumeName)
		if err != nil {
			return "", err
		}
		if root = volume.Location; volume.ReadOnly {
			return "", failure.Denied.Errorf("external volume %s does not allow writes", volume.Name)
		}
	}
	if root == "" {
		return "", failure.Invalid.Errorf("catalog %s has no warehouse folder, so BASE_LOCATION needs an EXTERNAL_VOLUME", l.Name)
	}
	steps := strings.FieldsFunc(base, func(r rune) bool { return r == '/' })
	if slices.Contains(steps, "..") || slices.Contains(steps, ".") || strings.Contains(base, "://") {
		return "", failure.Invalid.Errorf("BASE_LOCATION must be a folder inside the volume, not '%s'", base)
	}
	return storage.Join(root, steps...), nil
}
