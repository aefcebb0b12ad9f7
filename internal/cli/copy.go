package cli

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/eider-lake/eider/internal/spell"
	"github.com/eider-lake/eider/internal/storage"
	"github.com/eider-lake/eider/internal/storage/routing"
)

func newCopyCommand(std streams, flags *settings) *cobra.Command {
	var (
		format string
		dest   destination
	)
	command := &cobra.Command{
		Use:   "copy TABLE DEST",
		Short: "Make or update a replica of a table, with its history, in another folder or bucket",
		Long: `Make a complete table in the folder DEST, with every snapshot, and with every path rewritten.
Run again, it copies only what is new. If it is interrupted, run it again: readers of
the replica see its last complete state meanwhile.

TABLE is a name, a table's folder or a metadata file. DEST is reached like the source, but
for the --dest flags and these variables: EIDER_DEST_ACCESS_KEY_ID,
EIDER_DEST_SECRET_ACCESS_KEY, EIDER_DEST_SESSION_TOKEN.`,
		Example: "  eider copy trips /backup/trips\n  eider copy trips s3://replica/trips --dest-region eu-west-1 --dest-profile europe",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 2 || args[0] == "" || args[1] == "" {
				return errors.New("give a table, and the folder of its replica")
			}
			return nil
		},
		RunE: func(command *cobra.Command, args []string) error {
			store, err := dest.store(args[1])
			if err != nil {
				return err
			}
			return withLook(command, std, flags, func(l *look) error { return l.copy(args[0], args[1], store, format) })
		},
	}
	own := command.Flags()
	own.StringVar(&dest.endpoint, "dest-endpoint", "", "reach DEST at `URL`, such as https://host:9000")
	own.StringVar(&dest.region, "dest-region", "", "the `REGION` of DEST")
	own.StringVar(&dest.profile, "dest-profile", "", "take the credentials for DEST from the AWS profile `NAME`")
	own.StringVar(&dest.urlStyle, "dest-url-style", "", "address DEST's bucket by `STYLE`: path or vhost")
	declareFormat(command, &format, "json")
	return command
}

// destination says how to reach a replica's bucket. Its keys are not flags, since other users can see those.
type destination struct{ endpoint, region, profile, urlStyle string }

// store returns nil if the destination is reached like any other place.
func (d destination) store(folder string) (storage.Store, error) {
	secret := routing.Secret{Type: "s3", Options: map[string]string{"endpoint": d.endpoint, "region": d.region, "profile": d.profile, "url_style": d.urlStyle}}
	if !storage.IsRemote(folder) {
		if d != (destination{}) {
			return nil, fmt.Errorf("the --dest flags are for a bucket, and %s is a local folder", folder)
		}
		return nil, nil
	}
	if d.profile != "" {
		secret.Provider, secret.Options["chain"] = "credential_chain", "config"
	} else {
		for option, variable := range map[string]string{"key_id": "ACCESS_KEY_ID", "secret": "SECRET_ACCESS_KEY", "session_token": "SESSION_TOKEN"} {
			secret.Options[option] = os.Getenv("EIDER_DEST_" + variable)
		}
	}
	if maps.DeleteFunc(secret.Options, func(_, value string) bool { return value == "" }); len(secret.Options) == 0 {
		return nil, nil
	}
	if (secret.Options["key_id"] == "") != (secret.Options["secret"] == "") {
		return nil, errors.New("set both EIDER_DEST_ACCESS_KEY_ID and EIDER_DEST_SECRET_ACCESS_KEY, or neither")
	}
	switch scheme, _, _ := strings.Cut(strings.ToLower(folder), ":"); scheme {
	case "gs", "gcs":
		secret.Type = "gcs"
	case "r2":
		secret.Type = "r2"
	case "s3", "s3a", "s3n":
	default:
		return nil, fmt.Errorf("the --dest flags and the EIDER_DEST variables are for S3's protocol, and %s has another", storage.Redact(folder))
	}
	router := routing.New()
	return router, router.AddSecret(secret, false)
}

func (l *look) copy(name, folder string, store storage.Store, format string) error {
	t, err := l.browse(name)
	if err != nil {
		return err
	}
	stopProgress := startProgress(l.err, l.session.Progress)
	copied, err := l.session.Copy(l.ctx, t.Table, folder, store)
	if stopProgress(); err != nil {
		return err
	}
	return l.report(format, copied, []string{
		fmt.Sprintf("%s: copied %s (%s); %s there already", t.Name, spell.Count(copied.Files, "file"), spell.Size(copied.Bytes), spell.Number(copied.Unchanged)),
		fmt.Sprintf("The replica has %s: %s", spell.Count(copied.Snapshots, "snapshot"), copied.MetadataFile),
	})
}
