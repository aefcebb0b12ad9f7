package e2e

import (
	"strings"
	"testing"

	"github.com/eider-lake/eider/internal/testenv"
)

func TestATablesLifeOnEachStore(t *testing.T) {
	t.Parallel()
	azure, s3 := testenv.NewAzure(t), testenv.NewS3(t)
	emulator, bucket := testenv.NewGCS(t)
	cluster, user := testenv.NewHDFS(t)
	folders := map[string]string{"azure": azure.URL() + "/root", "gcs": bucket, "hdfs": cluster, "s3": s3.URL(), "disk": t.TempDir()}
	for name, folder := range folders {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			l := newLake(t).withAWS(s3).with("--warehouse", folder+"/warehouse").withEnv(
				"AZURE_STORAGE_CONNECTION_STRING="+azure.ConnectionString(), "STORAGE_EMULATOR_HOST="+emulator, "GOOGLE_APPLICATION_CREDENTIALS=", "HADOOP_USER_NAME="+user)
			l.run(changedTable(2))
			const ids = "[0, 5, 6, 7, 8, 9, 103, 104]"
			l.withEmptyCache().expect(allIDs, ids)
			if file := l.files("t")[0]; !strings.HasPrefix(file, folder) {
				t.Errorf("the table has %s", file)
			}
			for _, other := range folders {
				l.command(0, "copy", "t", other+"/from-"+name)
				l.expect("SELECT list(id ORDER BY id) FROM iceberg_scan("+quote(other+"/from-"+name)+")", ids)
			}

			stray := folder + "/warehouse/default/t/data/stray.parquet"
			l.run("COPY t TO " + quote(stray))
			l.expect("SELECT count(*) FROM "+quote(stray), "8")
			l.run("OPTIMIZE t; CALL expire_snapshots('t', now() + INTERVAL 1 HOUR); CALL remove_orphan_files('t', older_than => now() + INTERVAL 1 HOUR)")
			l.expect("SELECT count(*) FROM glob("+quote(folder+"/warehouse/default/t/data/**")+")", "2")
			l.withEmptyCache().expect(allIDs, ids)
			l.command(0, "check", "--deep", "t")
		})
	}
}
