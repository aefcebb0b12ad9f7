package syntax

import (
	"regexp"
	"slices"
	"strings"
)

// HoldsSecret reports whether text may set a key, password or token.
func HoldsSecret(text string) bool {
	tokens, _ := Tokenize(text)
	for i, t := range tokens {
		if t.Kind == String && (hasPassword(t.Value) || strings.Contains(t.Value, "X-Amz-Signature=")) {
			return true
		}
		if t.Is("EXTRA_HTTP_HEADERS") || t.Is("SECRET") && tokens.At(i-1).Is("CREATE", "REPLACE", "PERSISTENT", "TEMPORARY") {
			return true
		}
		if t.Is("CATALOG") && tokens.At(i-1).Is("CREATE") { // Trino's, whose properties hold keys under many names.
			return true
		}
		if t.Is("SECRET", "KEY_ID", "SESSION_TOKEN", "PASSWORD", "BEARER_TOKEN", "ACCESS_TOKEN", "CONNECTION_STRING") && tokens.At(i+1).Kind == String || t.Is("IDENTIFIED") && tokens.At(i+1).Is("BY") { // The statement may be misspelled.
			return true
		}
		if i == 1 && tokens[0].Is("SET") && strings.HasPrefix(strings.ToLower(t.Text), "s3_") && strings.Contains(strings.ToLower(t.Text), "key") {
			return true
		}
		if t.Is("s3_access_key_id", "s3_secret_access_key", "s3_session_token", "http_proxy_password",
			"TOKEN", "REFRESH_TOKEN", "CLIENT_SECRET", "AWS_SECRET_KEY", "ENCRYPTION_KEY") && (tokens.At(i+1).Is("=", "TO") || tokens.At(i+1).Kind == String) {
			return true
		}
	}
	return false
}

func hasPassword(text string) bool {
	return passwordInURL.MatchString(text) || secretInAddress.MatchString(text)
}

var (
	passwordInURL   = regexp.MustCompile(`(://[^/\s:@'"]*:)[^\s'"]*@`)
	secretInAddress = regexp.MustCompile(`(?i)((?:\bpassword|[?&;][\w-]*(?:secret|token|sig|signature|credential|key)\w*)=)[^\s&;'"]+`)
	secretSetting   = regexp.MustCompile(`(?i)(\b(?:password|passwd|pwd|secret|token|sig|signature|credential|access_key|secret_key|api_?key|AccountKey)\w*\s*=\s*)('[^']*'|[^\s&;'"]+)`)
)

// Secrets returns the passwords and keys that a statement's strings hold.
func Secrets(tokens Tokens) (secrets []string) {
	for i, t := range tokens {
		if t.Kind != String {
			continue
		}
		if _, rest, isURL := strings.Cut(t.Value, "://"); isURL && strings.Contains(rest, "@") {
			if user, password, has := strings.Cut(rest[:strings.LastIndexByte(rest, '@')], ":"); has && !strings.Contains(user, "/") {
				secrets = append(secrets, password)
			}
		}
		for _, found := range secretSetting.FindAllStringSubmatch(t.Value, -1) {
			secrets = append(secrets, strings.Trim(found[2], "'"))
		}
		if name := tokens.At(i - 1); HoldsSecret(name.Text+" ''") || name.Is("=", "TO") && HoldsSecret(tokens.At(i-2).Text+" ''") {
			secrets = append(secrets, t.Value)
		}
	}
	return slices.DeleteFunc(secrets, func(secret string) bool { return secret == "" })
}

// Scrub hides the secrets in a message, and whatever else has the shape of one.
func Scrub(message string, secrets []string) string {
	const hidden, shortest = "***", 4 // A shorter one would be found in other words, and is hidden by its shape.
	for _, secret := range secrets {
		if len(secret) >= shortest {
			message = strings.ReplaceAll(message, secret, hidden)
		}
	}
	message = passwordInURL.ReplaceAllStringFunc(message, func(found string) string {
		if strings.HasSuffix(found, ":password@") { // It is an example.
			return found
		}
		return passwordInURL.ReplaceAllString(found, "${1}"+hidden+"@")
	})
	return secretInAddress.ReplaceAllString(message, "${1}"+hidden)
}
