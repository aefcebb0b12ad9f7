package workbook

import (
	"bufio"
	"cmp"
	"encoding/csv"
	"encoding/xml"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/xuri/excelize/v2"

	"github.com/eider-lake/eider/internal/failure"
)

// maxUnpacked bounds a workbook, since the library holds a whole sheet in memory.
const maxUnpacked = 512 << 20

// Sheet is what the CSV of one does not say.
type Sheet struct {
	Name   string
	Others []string // the workbook's other sheets, but for hidden ones
	// LastText has, by column, the CSV's last line with a text cell in it, and Numbers the columns that have a number.
	LastText map[int]int
	Numbers  map[int]bool
}

// Reading says what is read, and how it is spelled.
type Reading struct {
	Sheet string // "" for the first
	Null  string // a text that stands for no value
	Point string // "" for a full stop
}

// ToCSV writes a sheet with a line for each row. Dates are in ISO 8601, and numbers have the 15 digits that Excel shows.
func ToCSV(to io.Writer, from io.Reader, how Reading) (*Sheet, error) {
	file := bufio.NewReader(from)
	if _, err := file.Peek(1); err == io.EOF {
		return nil, failure.Invalid.Errorf("it is an empty file, and so no Excel workbook")
	}
	book, err := excelize.OpenReader(file, excelize.Options{RawCellValue: true, UnzipSizeLimit: maxUnpacked, UnzipXMLSizeLimit: maxUnpacked})
	if err != nil {
		return nil, failure.Invalid.Errorf("it is no Excel workbook of up to 512 MiB unpacked and with no password: %w", err)
	}
	defer book.Close()
	r := &reader{book: book, Reading: how, found: Sheet{LastText: map[int]int{}, Numbers: map[int]bool{}}, moments: map[int]moment{}}
	r.unworked = sync.OnceValue(func() map[string]bool { return unworkedFormulas(book) })
	if err := r.choose(); err != nil {
		return nil, err
	}
	rows, errRows := book.GetRows(r.found.Name)
	properties, errProperties := book.GetWorkbookProps()
	if err := cmp.Or(errRows, errProperties); err != nil {
		return nil, failure.Invalid.Errorf("sheet %s is damaged: %w", r.found.Name, err)
	}
	r.from1904 = properties.Date1904 != nil && *properties.Date1904
	return &r.found, r.write(csv.NewWriter(to), rows)
}

type reader struct {
	Reading
	book     *excelize.File
	found    Sheet
	from1904 bool
	moments  map[int]moment // by style
	line     int
	unworked func() map[string]bool
}

func (r *reader) choose() error {
	for _, name := range r.book.GetSheetList() {
		visible, _ := r.book.GetSheetVisible(name) // It has been listed.
		if r.found.Name == "" && (strings.EqualFold(name, r.Sheet) || r.Sheet == "" && visible) {
			r.found.Name = name
		} else if visible {
			r.found.Others = append(r.found.Others, name)
		}
	}
	if r.found.Name == "" {
		return failure.NotFound.Errorf("it has no sheet '%s', but has %s", r.Sheet, strings.Join(r.found.Others, ", "))
	}
	return nil
}

func (r *reader) write(out *csv.Writer, rows [][]string) (err error) {
	first, width := math.MaxInt, 0
	for _, row := range rows {
		if i := slices.IndexFunc(row, func(cell string) bool { return cell != "" }); i >= 0 {
			first = min(first, i)
		}
		width = max(width, len(row))
	}
	first = min(first, width) // The columns of a margin are left out.
	for i, row := range rows {
		record := make([]string, width-first)
		r.line++
		for j := first; j < len(row); j++ {
			if record[j-first], err = r.value(j+1, i+1, j-first, row[j]); err != nil {
				return err
			}
		}
		if r.line += strings.Count(strings.Join(record, ""), "\n"); out.Write(record) != nil {
			break
		}
	}
	out.Flush()
	return out.Error()
}

func (r *reader) value(x, y, column int, raw string) (string, error) {
	cell, _ := excelize.CoordinatesToCellName(x, y) // The library has given the cell.
	kind, err := r.book.GetCellType(r.found.Name, cell)
	number, notNumber := strconv.ParseFloat(raw, 64)
	switch isNumber := kind == excelize.CellTypeUnset || kind == excelize.CellTypeNumber; {
	case err != nil || kind == excelize.CellTypeDate:
		return raw, err
	case raw == "":
		if formula, _ := r.book.GetCellFormula(r.found.Name, cell); formula != "" && (isNumber || r.unworked()[cell]) {
			return "", failure.Invalid.Errorf("cell %s has a formula that was never worked out; open the workbook in a spreadsheet, and save it", cell)
		}
		return "", nil
	case kind == excelize.CellTypeBool:
		return strconv.FormatBool(raw == "1" || strings.EqualFold(raw, "true")), nil
	case !isNumber || notNumber != nil:
		if strings.TrimSpace(raw) != "" && raw != r.Null {
			r.found.LastText[column] = r.line
		}
		return raw, nil
	}
	style, err := r.book.GetCellStyle(r.found.Name, cell)
	if _, known := r.moments[style]; !known {
		r.moments[style] = momentOf(r.book, style)
	}
	if m := r.moments[style]; m != (moment{}) && number >= 0 && number <= lastDay {
		return m.spell(number, r.from1904), err
	}
	r.found.Numbers[column] = true
	return strings.Replace(spellNumber(number), ".", cmp.Or(r.Point, "."), 1), err
}

// rounded keeps the digits that a spreadsheet does.
func rounded(n float64) float64 {
	n, _ = strconv.ParseFloat(strconv.FormatFloat(n, 'g', exactDigits, 64), 64) // We wrote it.
	return n
}

// spellNumber leaves out the noise of binary fractions, as in 0.30000000000000004.
func spellNumber(n float64) string {
	if n != math.Trunc(n) {
		n = rounded(n)
	}
	if size := math.Abs(n); size >= 1<<53 || size != 0 && size < 1e-9 {
		return strconv.FormatFloat(n, 'e', -1, 64)
	}
	return strconv.FormatFloat(n, 'f', -1, 64)
}

// unworkedFormulas finds the places where any sheet has a formula and no value. The library does not tell that from an empty text.
func unworkedFormulas(book *excelize.File) map[string]bool {
	places := map[string]bool{}
	book.Pkg.Range(func(name, content any) bool {
		var sheet struct {
			Cells []struct {
				Place   string    `xml:"r,attr"`
				Formula *struct{} `xml:"f"`
				Value   *struct{} `xml:"v"`
			} `xml:"sheetData>row>c"`
		}
		if data, _ := content.([]byte); strings.HasPrefix(fmt.Sprint(name), "xl/worksheets/") && xml.Unmarshal(data, &sheet) == nil {
			for _, c := range sheet.Cells {
				if c.Formula != nil && c.Value == nil {
					places[c.Place] = true
				}
			}
		}
		return true
	})
	return places
}
