package adbc

import (
	"context"
	"errors"
	"strconv"
	"testing"

	spec "github.com/apache/arrow-adbc/go/adbc"
	"github.com/apache/arrow-adbc/go/adbc/validation"
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/stretchr/testify/suite"

	"github.com/eider-lake/eider/internal/engine"
	"github.com/eider-lake/eider/internal/syntax"
)

// TestTheStandardsOwnSuite runs the validation of ADBC's Go module.
func TestTheStandardsOwnSuite(t *testing.T) {
	suite.Run(t, &validation.DatabaseTests{Quirks: &quirks{}})
	suite.Run(t, &validation.ConnectionTests{Quirks: &quirks{}})
	suite.Run(t, &statementTests{validation.StatementTests{Quirks: &quirks{}}})
}

type statementTests struct{ validation.StatementTests }

func (s *statementTests) TestSqlIngestCreateAppend() {
	s.T().Skip("it wants the rows of two files in one batch; TestIngest has this mode")
}

type quirks struct {
	memory  *memory.CheckedAllocator
	options map[string]string
}

func (q *quirks) SetupDriver(t *testing.T) spec.Driver {
	q.memory, q.options = memory.NewCheckedAllocator(memory.DefaultAllocator), map[string]string{"uri": t.TempDir(), "cache_dir": t.TempDir()}
	return Driver{q.memory}
}

func (q *quirks) TearDownDriver(t *testing.T, _ spec.Driver) { q.memory.AssertSize(t, 0) }
func (q *quirks) DatabaseOptions() map[string]string         { return q.options }
func (q *quirks) Alloc() memory.Allocator                    { return q.memory }
func (q *quirks) BindParameter(i int) string                 { return "$" + strconv.Itoa(i+1) }
func (q *quirks) Catalog() string                            { return "lake" }
func (q *quirks) DBSchema() string                           { return "default" }
func (q *quirks) SupportsBulkIngest(string) bool             { return true }
func (q *quirks) SupportsConcurrentStatements() bool         { return true }
func (q *quirks) SupportsCurrentCatalogSchema() bool         { return true }
func (q *quirks) SupportsGetSetOptions() bool                { return true }
func (q *quirks) SupportsExecuteSchema() bool                { return true }
func (q *quirks) SupportsTransactions() bool                 { return true }
func (q *quirks) SupportsGetParameterSchema() bool           { return true }
func (q *quirks) SupportsDynamicParameterBinding() bool      { return true }
func (q *quirks) SupportsPartitionedData() bool              { return false }
func (q *quirks) SupportsStatistics() bool                   { return false }

// The suite wants INTERNAL for a table that exists, where adbc.h says ALREADY_EXISTS. TestIngest has those errors.
func (q *quirks) SupportsErrorIngestIncompatibleSchema() bool { return false }

func (q *quirks) SampleTableSchemaMetadata(string, arrow.DataType) arrow.Metadata {
	return arrow.Metadata{}
}

func (q *quirks) GetMetadata(code spec.InfoCode) any {
	return map[spec.InfoCode]any{
		spec.InfoVendorName: "eider", spec.InfoVendorVersion: engine.Version, spec.InfoDriverName: "ADBC eider driver", spec.InfoDriverVersion: engine.Version,
		spec.InfoDriverArrowVersion: arrow.PkgVersion, spec.InfoDriverADBCVersion: spec.AdbcVersion1_1_0,
	}[code]
}

func (q *quirks) CreateSampleTable(name string, rows arrow.RecordBatch) error {
	db, err := Driver{q.memory}.NewDatabase(q.options)
	if err != nil {
		return err
	}
	defer db.Close()
	c, err := db.Open(context.Background())
	if err != nil {
		return err
	}
	defer c.Close()
	stream, err := array.NewRecordReader(rows.Schema(), []arrow.RecordBatch{rows})
	if err != nil {
		return err
	}
	defer stream.Release()
	_, err = spec.IngestStream(context.Background(), c, stream, name, spec.OptionValueIngestModeCreate, spec.IngestStreamOptions{})
	return err
}

func (q *quirks) DropTable(c spec.Connection, name string) error {
	s, _ := c.NewStatement()
	defer s.Close()
	err := s.SetSqlQuery("DROP TABLE IF EXISTS " + syntax.ForceQuote(name))
	_, problem := s.ExecuteUpdate(context.Background())
	return errors.Join(err, problem)
}
