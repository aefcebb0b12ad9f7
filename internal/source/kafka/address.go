package kafka

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"github.com/eider-lake/eider/internal/failure"
)

// PasswordVariable holds the password of the user that an address names.
const PasswordVariable = "KAFKA_PASSWORD"

// Address is kafka://[user@]broker[:port][,broker…]/topic[?option=value&…].
type Address struct {
	Topic   string
	brokers []string
	user    string
	options url.Values
}

var (
	addressParts = regexp.MustCompile(`^(?i:kafka)://(?:([^/?]*)@)?([^/?@]+)/([\w.-]+)(?:\?(.*))?$`)
	choices      = map[string][]string{"tls": {"true", "false"}, "sasl": {"scram-sha-512", "scram-sha-256", "plain"}, "ca": nil, "cert": nil, "key": nil}
)

// Parse checks one, and reads no file. Its errors do not quote it, since it could hold a password.
func Parse(text string) (*Address, error) {
	parts := addressParts.FindStringSubmatch(text)
	if parts == nil {
		return nil, failure.Invalid.Errorf("a topic is given as kafka://broker:9092/topic, or kafka://user@broker:9093,broker:9093/topic")
	}
	user, errUser := url.PathUnescape(parts[1])
	options, errOptions := url.ParseQuery(parts[4])
	if strings.Contains(parts[1], ":") || options.Has("password") {
		return nil, failure.Invalid.Errorf("the address would put a password in the catalog; leave it out, and set %s where the pipe runs", PasswordVariable)
	} else if errUser != nil || errOptions != nil {
		return nil, failure.Invalid.Errorf("the topic's address has special characters that are not percent-encoded")
	}
	for name := range options {
		if values, known := choices[name]; !known {
			return nil, failure.Invalid.Errorf("a topic's address takes the options tls, sasl, ca, cert and key, not %.30q", name)
		} else if values != nil && !slices.Contains(values, strings.ToLower(options.Get(name))) {
			return nil, failure.Invalid.Errorf("the option %s of a topic's address is %s", name, strings.Join(values, " or "))
		}
	}
	if options.Has("sasl") && user == "" {
		return nil, failure.Invalid.Errorf("the option sasl needs a user, as in kafka://user@broker:9093/topic")
	}
	return &Address{Topic: parts[3], brokers: strings.Split(parts[2], ","), user: user, options: options}, nil
}

func (a *Address) String() string { return "kafka://" + strings.Join(a.brokers, ",") + "/" + a.Topic }

// usesTLS is true of any address that names a user or a certificate, unless it says otherwise.
func (a *Address) usesTLS() bool {
	return strings.EqualFold(cmp.Or(a.options.Get("tls"), strconv.FormatBool(a.user != "" || a.options.Has("ca") || a.options.Has("cert"))), "true")
}

func (a *Address) security() (options []kgo.Opt, err error) {
	if a.usesTLS() {
		config, err := a.tlsConfig()
		if err != nil {
			return nil, failure.Invalid.Errorf("%s: %w", a, err)
		}
		options = append(options, kgo.DialTLSConfig(config))
	}
	password := os.Getenv(PasswordVariable)
	if a.user == "" {
		return options, nil
	} else if password == "" {
		return nil, failure.Denied.Errorf("%s: the password of %s must be in the variable %s, for the server too", a, a.user, PasswordVariable)
	}
	salted := scram.Auth{User: a.user, Pass: password}
	mechanisms := []sasl.Mechanism{salted.AsSha512Mechanism(), salted.AsSha256Mechanism(), plain.Auth{User: a.user, Pass: password}.AsMechanism()}
	if i := slices.Index(choices["sasl"], strings.ToLower(a.options.Get("sasl"))); i >= 0 {
		mechanisms = mechanisms[i : i+1]
	} else if !a.usesTLS() { // The last sends the password as it is.
		mechanisms = mechanisms[:2]
	}
	return append(options, kgo.SASL(mechanisms...)), nil
}

func (a *Address) tlsConfig() (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if file := a.options.Get("ca"); file != "" {
		authorities, err := os.ReadFile(file)
		if config.RootCAs = x509.NewCertPool(); err != nil || !config.RootCAs.AppendCertsFromPEM(authorities) {
			return nil, cmp.Or(err, fmt.Errorf("%s has no certificate in PEM", file))
		}
	}
	if file := a.options.Get("cert"); file != "" {
		own, err := tls.LoadX509KeyPair(file, cmp.Or(a.options.Get("key"), file))
		config.Certificates = []tls.Certificate{own}
		return config, err
	}
	return config, nil
}
