package standin

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

var authorization = regexp.MustCompile(`^AWS4-HMAC-SHA256 Credential=([^/]+)/(\d{8}/[^/]+/[^/]+/aws4_request), ?SignedHeaders=([^,]+), ?Signature=(\w+)$`)

// accessKeyOf returns the key that a request claims to be signed with.
func accessKeyOf(r Request) string {
	if parts := authorization.FindStringSubmatch(r.Header.Get("Authorization")); parts != nil {
		return parts[1]
	}
	return ""
}

// checkAccount checks that a request to a service is signed by the one account.
func checkAccount(r Request, service string) error {
	if accessKeyOf(r) != AccessKey {
		return refusal{http.StatusForbidden, "UnrecognizedClientException", "The security token included in the request is invalid."}
	}
	return checkSignature(r, SecretKey, Region, service)
}

// checkSignature works out Signature Version 4 without the SDK, so that a client which misuses that is caught.
func checkSignature(r Request, secret, region, service string) error {
	parts := authorization.FindStringSubmatch(r.Header.Get("Authorization"))
	path, payload := r.URL.EscapedPath(), r.Header.Get("X-Amz-Content-Sha256")
	if service != "s3" { // All other services encode the path a second time.
		path, payload = strings.ReplaceAll(uriEncode(path), "%2F", "/"), digest(r.Body)
	}
	var query []string
	for name, values := range r.URL.Query() {
		query = append(query, uriEncode(name)+"="+uriEncode(values[0]))
	}
	slices.Sort(query)
	var headers strings.Builder
	for name := range strings.SplitSeq(parts[3], ";") {
		value := strings.Join(r.Header.Values(name), ",")
		if name == "host" {
			value = r.Host
		}
		fmt.Fprintf(&headers, "%s:%s\n", name, value)
	}
	date := r.Header.Get("X-Amz-Date")
	scope := []string{date[:8], region, service, "aws4_request"}
	canonical := strings.Join([]string{r.Method, path, strings.Join(query, "&"), headers.String(), parts[3], payload}, "\n")
	key := []byte("AWS4" + secret)
	for _, text := range append(scope, strings.Join([]string{"AWS4-HMAC-SHA256", date, strings.Join(scope, "/"), digest([]byte(canonical))}, "\n")) {
		mac := hmac.New(sha256.New, key)
		mac.Write([]byte(text))
		key = mac.Sum(nil)
	}
	if hex.EncodeToString(key) != parts[4] {
		return refusal{http.StatusForbidden, "InvalidSignatureException", "The signature does not match.\n\nThe canonical request is\n" + canonical}
	}
	return nil
}

func uriEncode(text string) string { return strings.ReplaceAll(url.QueryEscape(text), "+", "%20") }

func digest(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}
