package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/spf13/cobra"

	"github.com/eider-lake/eider/internal/connect"
	"github.com/eider-lake/eider/internal/engine"
)

func newConnectCommand(std streams, flags *settings) *cobra.Command {
	var address, user string
	command := &cobra.Command{
		Use:   "connect ENGINE",
		Short: "Print the settings with which another engine opens these tables",
		Long: `Print the settings with which another engine opens the tables of --lake or --catalog.

ENGINE is one of ` + strings.Join(connect.Engines, ", ") + `; or one of the SQL clients ` + strings.Join(connect.Clients, ", ") + `,
which connect to eider serve --postgres. The settings hold no secret, and nothing is contacted.`,
		Example: `  eider connect pyiceberg > ~/.pyiceberg.yaml
  eider connect trino --catalog http://127.0.0.1:8181 > etc/catalog/lake.properties
  eider connect dbt --postgres lake.example:5433 --user ana > ~/.dbt/profiles.yml`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return fmt.Errorf("name one engine: %s", strings.Join(slices.Concat(connect.Engines, connect.Clients), ", "))
			}
			return nil
		},
		RunE: func(command *cobra.Command, args []string) error {
			if err := readEnvironment(command); err != nil {
				return err
			}
			target, err := connectTarget(command.Context(), flags.engine)
			if err != nil {
				return err
			}
			var text string
			if chosen := strings.ToLower(args[0]); slices.Contains(connect.Clients, chosen) {
				text, err = connect.ClientSettings(chosen, address, user)
			} else {
				text, err = connect.Settings(chosen, target)
			}
			if err == nil {
				_, err = fmt.Fprint(std.out, text)
			}
			if err != nil {
				return std.refuse(err)
			}
			return nil
		},
	}
	command.Flags().StringVar(&address, "postgres", "127.0.0.1:5433", "for a SQL client: the server's `HOST:PORT`")
	command.Flags().StringVar(&user, "user", "anonymous", "for a SQL client: the user's `NAME`")
	return command
}

func connectTarget(ctx context.Context, given engine.Options) (connect.Target, error) {
	o, err := given.Resolved()
	if err != nil {
		return connect.Target{}, err
	}
	cloud, err := config.LoadDefaultConfig(ctx)
	if err != nil {
		return connect.Target{}, fmt.Errorf("read the AWS settings: %w", err)
	}
	return connect.Target{
		Catalog: o.Catalog, Warehouse: o.Warehouse,
		HasToken: o.Token != "", HasCredential: o.Credential != "", OAuth2Server: o.OAuth2Server, OAuth2Scope: o.OAuth2Scope,
		Region: cloud.Region, S3Endpoint: aws.ToString(s3.NewFromConfig(cloud).Options().BaseEndpoint),
		GlueEndpoint: cmp.Or(os.Getenv("AWS_ENDPOINT_URL_GLUE"), aws.ToString(cloud.BaseEndpoint)),
	}, nil
}
