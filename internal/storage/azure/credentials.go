package azure

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"strings"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/service"

	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/storage"
)

// Providers holds, for each of a secret's providers, its options besides ACCOUNT_NAME and ENDPOINT.
var Providers = map[string][]string{
	"config": {"connection_string"}, "credential_chain": {"chain"}, "access_token": {"access_token"}, "managed_identity": {"client_id"},
	"service_principal": {"tenant_id", "client_id", "client_secret", "client_certificate_path"},
}

// AccountOf returns the name of the account that some options are for, or "" if they are for any.
func AccountOf(o storage.Options) string {
	for setting := range strings.SplitSeq(o["connection_string"], ";") {
		if name, is := strings.CutPrefix(strings.TrimSpace(setting), "AccountName="); is {
			return strings.ToLower(name)
		} else if endpoint, is := strings.CutPrefix(strings.TrimSpace(setting), "BlobEndpoint=https://"); is && !strings.Contains(o["connection_string"], "AccountName=") {
			return storage.AzureBlob{Host: strings.ToLower(endpoint)}.Account()
		}
	}
	return strings.ToLower(o["account_name"])
}

// withVariables adds those of Azure's command line, if there is no secret. A key counts only for its own account.
func withVariables(o storage.Options, account string) storage.Options {
	if o["provider"] != "" {
		return o
	}
	o = maps.Clone(o)
	o["provider"] = "credential_chain"
	for _, given := range []storage.Options{{"connection_string": os.Getenv("AZURE_STORAGE_CONNECTION_STRING")}, {
		"account_name": cmp.Or(os.Getenv("AZURE_STORAGE_ACCOUNT"), os.Getenv("AZURE_STORAGE_ACCOUNT_NAME")),
		"account_key":  cmp.Or(os.Getenv("AZURE_STORAGE_KEY"), os.Getenv("AZURE_STORAGE_ACCOUNT_KEY")), "sas_token": os.Getenv("AZURE_STORAGE_SAS_TOKEN"),
	}} {
		if own := AccountOf(given); given["connection_string"]+own != "" && (account == "" || account == own) {
			maps.Copy(o, given)
			break
		}
	}
	return o
}

func (s *Store) signIn(o storage.Options, account string) (*service.Client, error) {
	switch {
	case o["account_key"] != "":
		key, err := service.NewSharedKeyCredential(account, o["account_key"])
		if err != nil {
			return nil, failure.Invalid.Errorf("the account's key is not in base 64")
		}
		return service.NewClientWithSharedKeyCredential(s.endpoint.String(), key, s.options)
	case o["sas_token"] != "" || o["provider"] == "config": // With no token, requests go unsigned.
		return s.withSignature(o["sas_token"])
	case s.endpoint.Scheme != "https":
		return nil, failure.Invalid.Errorf("a token is sent only by HTTPS, and %s is not", s.endpoint)
	}
	identity, err := identityOf(o, azcore.ClientOptions{Transport: s.Client})
	if err != nil {
		return nil, failure.Denied.Errorf("%s", signInError{err})
	}
	return service.NewClient(s.endpoint.String(), explained{identity}, s.options)
}

func identityOf(o storage.Options, options azcore.ClientOptions) (azcore.TokenCredential, error) {
	switch file := o["client_certificate_path"]; {
	case o["provider"] == "access_token":
		return givenToken(o["access_token"]), nil
	case o["provider"] == "service_principal" && file == "":
		return azidentity.NewClientSecretCredential(o["tenant_id"], o["client_id"], o["client_secret"], &azidentity.ClientSecretCredentialOptions{ClientOptions: options})
	case o["provider"] == "service_principal":
		data, err := os.ReadFile(file)
		if err != nil {
			return nil, err
		}
		certificates, key, err := azidentity.ParseCertificates(data, nil)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", file, err)
		}
		return azidentity.NewClientCertificateCredential(o["tenant_id"], o["client_id"], certificates, key, &azidentity.ClientCertificateCredentialOptions{ClientOptions: options})
	case o["provider"] == "managed_identity":
		return managedIdentity(o["client_id"])
	}
	var chain []azcore.TokenCredential
	var problems error
	for name := range strings.SplitSeq(cmp.Or(o["chain"], "default"), ";") {
		if identity, err := chainLink(strings.TrimSpace(name), options); err != nil {
			problems = errors.Join(problems, err)
		} else {
			chain = append(chain, identity)
		}
	}
	if chain == nil {
		return nil, problems
	}
	return azidentity.NewChainedTokenCredential(chain, nil)
}

// managedIdentity does not go through the user's proxy, since its service is on the machine's own link.
func managedIdentity(clientID string) (azcore.TokenCredential, error) {
	var options azidentity.ManagedIdentityCredentialOptions
	if clientID != "" {
		options.ID = azidentity.ClientID(clientID)
	}
	return azidentity.NewManagedIdentityCredential(&options)
}

func chainLink(name string, options azcore.ClientOptions) (azcore.TokenCredential, error) {
	switch name {
	case "default":
		return azidentity.NewDefaultAzureCredential(&azidentity.DefaultAzureCredentialOptions{ClientOptions: options})
	case "env":
		return azidentity.NewEnvironmentCredential(&azidentity.EnvironmentCredentialOptions{ClientOptions: options})
	case "workload_identity":
		return azidentity.NewWorkloadIdentityCredential(&azidentity.WorkloadIdentityCredentialOptions{ClientOptions: options})
	case "managed_identity":
		return managedIdentity("")
	case "cli":
		return azidentity.NewAzureCLICredential(nil)
	}
	return nil, fmt.Errorf("a CHAIN takes default, env, workload_identity, managed_identity and cli, and not %q", name)
}

type givenToken string

func (t givenToken) GetToken(context.Context, policy.TokenRequestOptions) (azcore.AccessToken, error) {
	return azcore.AccessToken{Token: string(t), ExpiresOn: time.Now().Add(time.Hour)}, nil
}

// explained marks the errors of an identity, which the SDK gives among those of the request.
type explained struct{ azcore.TokenCredential }

func (e explained) GetToken(ctx context.Context, options policy.TokenRequestOptions) (azcore.AccessToken, error) {
	token, err := e.TokenCredential.GetToken(ctx, options)
	if err != nil {
		err = signInError{err}
	}
	return token, err
}

type signInError struct{ cause error }

func (e signInError) Error() string {
	return fmt.Sprintf("no Azure credentials work (%.400s); give some in a secret of TYPE azure, or run az login", strings.Join(strings.Fields(e.cause.Error()), " "))
}
