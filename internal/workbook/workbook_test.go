package workbook_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"reflect"
	"strings"
	"testing"

	"github.com/xuri/excelize/v2"

	"github.com/eider-lake/eider/internal/workbook"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// cell is a value with a format, which is a number for one of Excel's own.
type cell struct{ value, format any }

func bookOf(t *testing.T, adjust func(*excelize.File), rows ...[]cell) *bytes.Buffer {
	book := excelize.NewFile()
	for y, row := range rows {
		for x, c := range row {
			name, _ := excelize.CoordinatesToCellName(x+1, y+1)
			style := &excelize.Style{}
			if text, custom := c.format.(string); custom {
				style.CustomNumFmt = &text
			}
			style.NumFmt, _ = c.format.(int)
			id, err := book.NewStyle(style)
			check(t, errors.Join(err, book.SetCellValue("Sheet1", name, c.value), book.SetCellStyle("Sheet1", name, name, id)))
		}
	}
	if adjust != nil {
		adjust(book)
	}
	content, err := book.WriteToBuffer()
	check(t, err)
	return content
}

func TestACellIsReadByItsValueAndNotAsItIsShown(t *testing.T) {
	for want, c := range map[string]cell{
		"1234.5": {1234.5, "#,##0 \"days\""}, "0.125": {0.125, 9}, "0.3": {math.Nextafter(0.3, 1), nil}, "1e+20": {1e20, nil}, "-7": {-7, "[Red]0"},
		"007": {"007", nil}, "=1+1": {"=1+1", nil}, "true": {true, nil},
		"2026-01-31": {46053, 14}, "2026-02-01": {46054, "mmm yy"}, "2026-01-31 12:00:00": {46053.5, 14}, "2026-01-31 00:00:00": {46053, "dd.mm.yyyy hh:mm"},
		"06:00:00": {0.25, 20}, "1.5": {1.5, "[h]:mm"}, "1900-01-01": {1, 14}, "9999-12-31": {2958465, 14},
	} {
		var got strings.Builder
		if _, err := workbook.ToCSV(&got, bookOf(t, nil, []cell{c}), workbook.Reading{}); err != nil || got.String() != want+"\n" {
			t.Errorf("%v: got %q, %v; want %s", c, got.String(), err, want)
		}
	}
}

func TestASheetKeepsItsRowNumbersAndLosesItsMargin(t *testing.T) {
	book := bookOf(t, func(f *excelize.File) {
		_, err := f.NewSheet("Notes")
		check(t, errors.Join(err, f.SetWorkbookProps(&excelize.WorkbookPropsOptions{Date1904: new(true)})))
	}, nil, []cell{{}, {"day", nil}, {"n", nil}}, nil, []cell{{}, {0, 14}, {1.5, nil}})
	var got strings.Builder
	sheet, err := workbook.ToCSV(&got, book, workbook.Reading{Point: ","})
	want := &workbook.Sheet{Name: "Sheet1", Others: []string{"Notes"}, LastText: map[int]int{0: 2, 1: 2}, Numbers: map[int]bool{1: true}}
	if got.String() != ",\nday,n\n,\n1904-01-01,\"1,5\"\n" || !reflect.DeepEqual(sheet, want) {
		t.Errorf("got %q, %+v, %v", got.String(), sheet, err)
	}
}

func TestAFormulaWithNoValueIsRefused(t *testing.T) {
	for formula, refused := range map[string]bool{`><f>A1+1</f><v/>`: true, ` t="str"><f>A1&amp;"x"</f>`: true, ` t="str"><f>""</f><v></v>`: false} {
		book := bookOf(t, func(f *excelize.File) {
			const part = "xl/worksheets/sheet1.xml"
			f.Sheet.Delete(part)
			f.Pkg.Store(part, []byte(`<worksheet xmlns="`+excelize.NameSpaceSpreadSheet.Value+`"><sheetData><row r="1"><c r="A1"><v>1</v></c><c r="B1"`+formula+`</c></row></sheetData></worksheet>`))
		})
		if _, err := workbook.ToCSV(io.Discard, book, workbook.Reading{}); strings.Contains(fmt.Sprint(err), "cell B1 has a formula") != refused {
			t.Errorf("%s: got %v", formula, err)
		}
	}
}

func TestTextIsNeverWrittenAsAFormula(t *testing.T) {
	var content bytes.Buffer
	rows := [][]*string{{new("=1+1"), new("12.50")}}
	_, err := workbook.Write(&content, "s", []workbook.Column{{Name: "=A2", Type: "VARCHAR"}, {Name: "n", Type: "DECIMAL(4,2)", Numeric: true}}, true, func() (row []*string, err error) {
		if len(rows) == 0 {
			return nil, io.EOF
		}
		row, rows = rows[0], rows[1:]
		return row, nil
	})
	check(t, err)
	book, err := excelize.OpenReader(&content)
	check(t, err)
	for name, want := range map[string]excelize.CellType{"A1": excelize.CellTypeInlineString, "A2": excelize.CellTypeInlineString, "B2": excelize.CellTypeUnset} {
		formula, _ := book.GetCellFormula("s", name)
		if kind, err := book.GetCellType("s", name); kind != want || formula != "" || err != nil {
			t.Errorf("cell %s is of the kind %v, with the formula %q: %v", name, kind, formula, err)
		}
	}
}

func TestADoubleIsRoundedToWhatACellHolds(t *testing.T) {
	for double, want := range map[string]string{"0.6666666666666666": "0.666666666666667", "0.5": "0.5", "1234567890123456.8": "1234567890123456.8", "1e+20": "1e+20"} {
		var content bytes.Buffer
		end := error(nil)
		written, err := workbook.Write(&content, "s", []workbook.Column{{Type: "DOUBLE", Numeric: true}}, false, func() (row []*string, err error) {
			err, end = end, io.EOF
			return []*string{&double}, err
		})
		check(t, err)
		var got strings.Builder
		if _, err := workbook.ToCSV(&got, &content, workbook.Reading{}); err != nil || got.String() != want+"\n" || (written.Rounded == 1) != (want != double) {
			t.Errorf("%s: got %q, %+v, %v", double, got.String(), written, err)
		}
	}
}
