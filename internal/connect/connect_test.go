package connect

import (
	"strings"
	"testing"
)

func TestATableBucketInChinaHasItsOwnDomain(t *testing.T) {
	settings, err := Settings("trino", Target{Catalog: "arn:aws-cn:s3tables:cn-north-1:123456789012:bucket/b"})
	if want := "uri=https://s3tables.cn-north-1.amazonaws.com.cn/iceberg\n"; err != nil || !strings.Contains(settings, want) {
		t.Errorf("got the error %v and these settings, want %s%s", err, want, settings)
	}
}
