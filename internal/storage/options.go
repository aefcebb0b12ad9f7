package storage

import (
	"errors"
	"maps"
	"net/url"
	"strconv"
	"strings"
)

// options are checked values under the names that CREATE SECRET uses. An empty
// value is the same as none.
type options map[string]string

const redacted = "redacted"

var (
	// keyOptions always come from one place together.
	keyOptions    = []string{"key_id", "secret", "session_token"}
	hiddenOptions = []string{"secret", "session_token", "http_proxy_password", "refresh_info", "client_secret", "token", "refresh_token", "extra_http_headers"}

	defaults = options{
		"use_ssl": "true", "verify_ssl": "true", "requester_pays": "false",
		"timeout": "30", "retries": "10", "retry_wait_ms": "50", "retry_backoff": "2",
	}

	// checks refuse an option's bad values, and give the good ones one spelling.
	checks = map[string]func(string) (string, error){
		"use_ssl": checkBool, "verify_ssl": checkBool, "requester_pays": checkBool,
		"timeout": checkNumber, "retries": checkNumber, "retry_wait_ms": checkNumber, "retry_backoff": checkNumber,
		"url_style": checkURLStyle, "endpoint": checkAddress, "http_proxy": checkAddress, "chain": checkChain,
		"expires_in": checkNumber,
	}
)

// optionsFor lays a secret, which may be nil, over the settings, and those over the defaults.
func (r *Router) optionsFor(secret *Secret) options {
	merged := maps.Clone(defaults)
	for name, value := range r.settings {
		if value != "" {
			merged[settingOptions[name]] = value
		}
	}
	if secret == nil {
		return merged
	}
	if secret.Provider == providerChain || options(secret.Options).hasKeys() {
		for _, name := range keyOptions {
			delete(merged, name)
		}
	}
	maps.Copy(merged, secret.impliedOptions())
	maps.Copy(merged, secret.Options)
	return merged
}

func (o options) hasKeys() bool { return o["key_id"] != "" || o["secret"] != "" }

func (o options) flag(name string) bool { return o[name] == "true" }

func (o options) number(name string) float64 {
	number, _ := strconv.ParseFloat(o[name], 64)
	return number
}

func checkOption(name, value string) (string, error) {
	if check := checks[name]; check != nil && value != "" {
		return check(value)
	}
	return value, nil
}

func checkBool(value string) (string, error) {
	flag, err := strconv.ParseBool(strings.ToLower(value))
	if err != nil {
		return "", errors.New("must be true or false")
	}
	return strconv.FormatBool(flag), nil
}

func checkNumber(value string) (string, error) {
	if number, err := strconv.ParseFloat(value, 64); err == nil && 0 <= number && number <= 1e9 {
		return value, nil
	}
	return "", errors.New("must be a number from 0 to 1000000000")
}

func checkURLStyle(value string) (string, error) {
	if value = strings.ToLower(value); value != "path" && value != "vhost" {
		return "", errors.New("must be 'path' or 'vhost'")
	}
	return value, nil
}

func checkAddress(value string) (string, error) {
	_, err := parseAddress(value, "https")
	return value, err
}

// parseAddress reads host:port, or a URL, whose own scheme then wins.
func parseAddress(address, scheme string) (*url.URL, error) {
	if !strings.Contains(address, "://") {
		address = scheme + "://" + address
	}
	parsed, err := url.Parse(strings.TrimRight(address, "/"))
	if err != nil || !isWeb(address) || parsed.Hostname() == "" || parsed.User != nil || parsed.RawQuery != "" {
		return nil, errors.New("must be host:port, http://host:port or https://host:port")
	}
	return parsed, nil
}
