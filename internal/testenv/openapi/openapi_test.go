package openapi

import "testing"

func TestChecksCanFail(t *testing.T) {
	spec := Load(t)
	for _, c := range []struct {
		method, path string
		status       int
		body         string
		valid        bool
	}{
		{"GET", "/v1/namespaces", 200, `{"namespaces": [["a"]], "next-page-token": null}`, true},
		{"GET", "/v1/prefix/namespaces", 200, `{"namespaces": []}`, true},
		{"GET", "/v1/namespaces", 200, `{"namespaces": ["a"]}`, false},
		{"GET", "/v1/namespaces", 409, `{"error": {"message": "m", "type": "t", "code": 409}}`, false},
		{"GET", "/v1/namespaces/a/tables/t", 404, `{"error": {"message": "m", "type": "t", "code": 404}}`, true},
		{"GET", "/v1/namespaces/a/tables/t", 200, `{"metadata": {"format-version": 2}}`, false},
		{"DELETE", "/v1/namespaces/a", 204, `{}`, false},
		{"GET", "/v1/nothing", 200, `{}`, false},
	} {
		if err := spec.CheckReply(c.method, c.path, c.status, []byte(c.body)); (err == nil) != c.valid {
			t.Errorf("%+v: got the error %v", c, err)
		}
	}
	if spec.CheckRequest("POST", "/v1/namespaces/a/tables/t", []byte(`{"requirements": [], "updates": [{"action": "set-location"}]}`)) == nil {
		t.Error("an update with a missing member passed")
	}
}
