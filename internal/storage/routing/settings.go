package routing

import (
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/storage"
	"github.com/eider-lake/eider/internal/storage/s3"
)

// ignored stands for the settings that tune what only DuckDB's httpfs does.
const ignored = "ignored"

// settingOptions maps each setting of DuckDB's httpfs to the option it sets.
var settingOptions = map[string]string{
	"s3_access_key_id":     "key_id",
	"s3_secret_access_key": "secret",
	"s3_session_token":     "session_token",
	"s3_region":            "region",
	"s3_endpoint":          "endpoint",
	"s3_url_style":         "url_style",
	"s3_use_ssl":           "use_ssl",
	"s3_kms_key_id":        "kms_key_id",
	"s3_requester_pays":    "requester_pays",
	"http_timeout":         "timeout",
	"http_retries":         "retries",
	"http_retry_wait_ms":   "retry_wait_ms",
	"http_retry_backoff":   "retry_backoff",
	"http_proxy":           "http_proxy",
	"http_proxy_username":  "http_proxy_username",
	"http_proxy_password":  "http_proxy_password",
	"ca_cert_file":         "ca_cert_file",

	"s3_url_compatibility_mode":            ignored,
	"s3_uploader_max_filesize":             ignored,
	"s3_uploader_max_parts_per_file":       ignored,
	"s3_uploader_thread_limit":             ignored,
	"s3_allow_recursive_globbing":          ignored,
	"s3_version_id_pinning":                ignored,
	"http_keep_alive":                      ignored,
	"httpfs_client_implementation":         ignored,
	"force_download":                       ignored,
	"force_download_threshold":             ignored,
	"auto_fallback_to_full_download":       ignored,
	"enable_server_cert_verification":      ignored,
	"enable_curl_server_cert_verification": ignored,
	"unsafe_disable_etag_checks":           ignored,
}

// Set carries out SET name = value, if name is a storage setting.
func (r *Router) Set(name, value string) (handled bool, err error) {
	name = strings.ToLower(name)
	option, known := settingOptions[name]
	if !known {
		return false, nil
	}
	if value, err = checkOption(option, value); err != nil {
		return true, failure.Invalid.Errorf("%s %w", name, err)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	// Every connection of a pool may repeat the same SET; that costs no sockets.
	if r.settings[name] != value {
		r.settings[name] = value
		r.forgetClients()
	}
	return true, nil
}

// Reset carries out RESET name, if name is a storage setting.
func (r *Router) Reset(name string) (handled bool) {
	handled, _ = r.Set(name, "")
	return handled
}

// Setting returns what SET gave a setting, or else its default. Secrets are redacted.
func (r *Router) Setting(name string) (value string, known bool) {
	name = strings.ToLower(name)
	option, known := settingOptions[name]
	r.mu.Lock()
	defer r.mu.Unlock()
	switch value := r.settings[name]; {
	case value == "":
		return defaults[option], known
	case slices.Contains(hiddenOptions, option):
		return redacted, known
	default:
		return value, known
	}
}

const redacted = "redacted"

var (
	// keyOptions always come from one place together.
	keyOptions    = []string{"key_id", "secret", "session_token"}
	hiddenOptions = []string{
		"secret", "session_token", "http_proxy_password", "refresh_info", "client_secret", "token", "refresh_token", "extra_http_headers",
		"connection_string", "access_token", "bearer_token",
	}

	defaults = storage.Options{
		"use_ssl": "true", "verify_ssl": "true", "requester_pays": "false",
		"timeout": "30", "retries": "10", "retry_wait_ms": "50", "retry_backoff": "2",
	}

	// checks refuse an option's bad values, and give the good ones one spelling.
	checks = map[string]func(string) (string, error){
		"use_ssl": checkBool, "verify_ssl": checkBool, "requester_pays": checkBool,
		"timeout": checkNumber, "retries": checkNumber, "retry_wait_ms": checkNumber, "retry_backoff": checkNumber,
		"url_style": checkURLStyle, "endpoint": checkAddress, "http_proxy": checkAddress, "chain": s3.CheckChain,
		"expires_in": checkNumber,
	}
)

// optionsFor lays a secret, which may be nil, over the settings, and those over the defaults.
func (r *Router) optionsFor(secret *Secret) storage.Options {
	merged := maps.Clone(defaults)
	for name, value := range r.settings {
		if value != "" {
			merged[settingOptions[name]] = value
		}
	}
	if secret == nil {
		return merged
	}
	if secret.Provider == providerChain || storage.Options(secret.Options).HasKeys() {
		for _, name := range keyOptions {
			delete(merged, name)
		}
	}
	maps.Copy(merged, secret.impliedOptions())
	maps.Copy(merged, secret.Options)
	return merged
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
	_, err := storage.ParseAddress(value, "https")
	return value, err
}
