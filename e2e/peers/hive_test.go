package peers

import (
	"testing"

	"github.com/eider-lake/eider/internal/testenv"
)

func TestSparkSharesAHiveMetastore(t *testing.T) {
	testenv.FullOnly(t)
	t.Parallel()
	l := lake{t: t, host: newHost(t), catalog: testenv.Metastore(t), warehouse: t.TempDir()}.opened()
	spark := l.spark()
	sparkHistories(l, spark, 0, 2)
	l.beside(spark, "racing", func(_ lake, eider, spark client) { raceWith(eider, spark, "sales.raced", "ValidationException") })
	l.beside(spark, "views", shareViews)
}
