package ingest_test

import (
	"archive/zip"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/xuri/excelize/v2"

	"github.com/edocs-dev/edocs/internal/ingest"
)

func TestJSON(t *testing.T) {
	none := ingest.Options{}
	runCases(t, "t.jsonl", []fileCase{
		{"lines", "\ufeff" + `{"id":9007199254740993,"zip":"10115","price":19.99,"tags":["a",{"b":1}],"at":"2026-03-25"}` + "\r\n\n" +
			`{"price":null,"ok":true,"id":2,"note":"\u00e9,\"\n!","tags":{}}` + "\n{}", none,
			outcome{
				columns: "id BIGINT, zip VARCHAR, price DECIMAL(18,2), tags JSON, at DATE, ok BOOLEAN, note VARCHAR",
				rows:    list(`9007199254740993|10115|19.99|["a",{"b":1}]|2026-03-25|∅|∅`, "2|∅|∅|{}|∅|true|é,\"\n!", "∅|∅|∅|∅|∅|∅|∅"),
				notes:   list("zip: Kept as text"),
			}},
		{"array", "[\n {\"n\": 1},\n {\"n\": \"n/a\"}\n]\n", none, outcome{columns: "n BIGINT", rows: list("1", "∅")}},
		{"a last row called Total", `{"k":"a","n":1}` + "\n" + `{"k":"Total","n":1}`, none, outcome{columns: "k VARCHAR, n BIGINT", rows: list("a|1", "Total|1")}},
		{"decimal commas in strings", `{"n":1.234}` + "\n" + `{"n":"2,5"}`, ingest.Options{Decimal: ","}, outcome{columns: "n DECIMAL(18,3)", rows: list("1.234", "2.500")}},
		{"cut short", `{"n":1}` + "\n" + `{"n":`, none, outcome{refused: "line 2, is not one valid JSON object"}},
		{"array cut short", `[{"n":1},`, none, outcome{refused: "item 2"}},
		{"not objects", "1\n", none, outcome{refused: "line 1"}},
		{"latin-1", "{\"a\":\"\xe9\"}", none, outcome{refused: "encoding"}},
		{"empty", "", none, outcome{refused: "is empty"}},
	})
}

func TestGzip(t *testing.T) {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	fmt.Fprint(w, "n\n1\n")
	w.Close()
	runCases(t, "t.csv.gz", []fileCase{
		{"whole", packed.String(), ingest.Options{}, outcome{columns: "n BIGINT", rows: list("1")}},
		{"cut short", packed.String()[:packed.Len()-6], ingest.Options{}, outcome{refused: "cut short"}},
	})
}

func TestParquet(t *testing.T) {
	t.Parallel()
	dir := filepath.Join(t.TempDir(), "copy=1")
	write(t, dir, "bad.parquet", "PAR1 no")
	query(t, "", fmt.Sprintf(`
		COPY (SELECT '007' AS " code ", 1.50::DECIMAL(4,2) AS price, [1, 2] AS list) TO '%[1]s/one [a].parquet';
		COPY (SELECT i AS n, 2025 + i AS year FROM range(2) t(i)) TO '%[1]s/parts' (FORMAT parquet, PARTITION_BY year)`, dir))
	for _, c := range []fileCase{
		{name: "one [a].parquet", want: outcome{columns: "code VARCHAR, price DECIMAL(4,2), list INTEGER[]", rows: list("007|1.50|[1, 2]")}},
		{name: "one [a].parquet", options: ingest.Options{Types: map[string]string{"code": "int"}},
			want: outcome{columns: "code INTEGER, price DECIMAL(4,2), list INTEGER[]", rows: list("7|1.50|[1, 2]")}},
		{name: "one [a].parquet", options: ingest.Options{Types: map[string]string{"code": "date"}}, want: outcome{refused: "does not fit"}},
		{name: "parts/*/*.parquet", want: outcome{columns: "n BIGINT, copy BIGINT, year BIGINT", rows: list("0|1|2025", "1|1|2026")}},
		{name: "bad.parquet", want: outcome{refused: "bad.parquet"}},
	} {
		d, err := load(t, filepath.Join(dir, c.name), c.options)
		c.want.check(t, d, err)
	}
}

// workbook writes sheets with another program's idea of the format.
func workbook(t *testing.T, fill func(f *excelize.File) error) string {
	t.Helper()
	f := excelize.NewFile()
	var data bytes.Buffer
	if err := errors.Join(fill(f), f.Write(&data)); err != nil {
		t.Fatal(err)
	}
	return data.String()
}

func setRows(f *excelize.File, sheet string, top int, rows ...[]any) error {
	_, err := f.NewSheet(sheet)
	for i, row := range rows {
		err = errors.Join(err, f.SetSheetRow(sheet, fmt.Sprint("B", top+i), &row))
	}
	return err
}

func setFormat(f *excelize.File, column, code string) error {
	style, err := f.NewStyle(&excelize.Style{CustomNumFmt: &code})
	return errors.Join(err, f.SetCellStyle("Sheet1", column+"2", column+"9", style))
}

func TestWorkbookCells(t *testing.T) {
	day := time.Date(2026, 3, 4, 0, 0, 0, 0, time.UTC)
	typed := func(date1904 bool) string {
		return workbook(t, func(f *excelize.File) error {
			return errors.Join(
				f.SetWorkbookProps(&excelize.WorkbookPropsOptions{Date1904: &date1904}),
				setRows(f, "Sheet1", 1,
					[]any{"day", "at", "clock", "zip", "share", "ok", "text"},
					[]any{day, day.Add(time.Hour + 250*time.Millisecond), 0.75, 501, 0.30000000000000004, true, "a\r\n_b"},
					[]any{nil, nil, nil, 10115, 1.234, false}),
				setFormat(f, "B", "m/d/yy"), setFormat(f, "D", "h:mm AM/PM"), setFormat(f, "E", "00000"), setFormat(f, "F", `0% "daily"`))
		})
	}
	cells := outcome{
		columns: "day DATE, at TIMESTAMP, clock TIME, zip VARCHAR, share DECIMAL(18,3), ok BOOLEAN, text VARCHAR",
		rows:    list("2026-03-04|2026-03-04 01:00:00.25|18:00:00|00501|0.300|true|a\r\n_b", "∅|∅|∅|10115|1.234|false|∅"),
		notes:   list("zip: Kept as text"),
	}
	report := workbook(t, func(f *excelize.File) error {
		return errors.Join(
			setRows(f, "Sheet1", 2, []any{"Sales"}, nil, []any{"region", "n"}, []any{"north", 1}, []any{nil, 2}, []any{"south"}, []any{"Total", 3}),
			f.MergeCell("Sheet1", "B2", "C2"), f.MergeCell("Sheet1", "B5", "B6"), f.SetCellFormula("Sheet1", "C7", "C5+1"))
	})
	mixed := workbook(t, func(f *excelize.File) error {
		return setRows(f, "Sheet1", 1, []any{"n"}, []any{1.234}, []any{"2,5"})
	})
	besideCommas := func(n any) string {
		return workbook(t, func(f *excelize.File) error {
			return setRows(f, "Sheet1", 1, []any{"price", "n"}, []any{"19,99", 3}, []any{"2,50", n})
		})
	}
	none := ingest.Options{}
	runCases(t, "t.xlsx", []fileCase{
		{"thousands typed beside decimal commas", besideCommas("1.500"), none, outcome{columns: "price DECIMAL(18,2), n BIGINT",
			rows: list("19.99|3", "2.50|1500"), notes: list("price: A comma", "n: A comma")}},
		{"a fraction beside decimal commas", besideCommas(1.234), none, outcome{columns: "price DECIMAL(18,2), n DECIMAL(18,3)",
			rows: list("19.99|3.000", "2.50|1.234"), notes: list("price: A comma", "n: A point")}},
		{"types", typed(false), none, cells},
		{"dates from 1904", typed(true), none, cells},
		{"report", report, none, outcome{columns: "region VARCHAR, n BIGINT", rows: list("north|1", "north|2", "south|∅"),
			notes: list("merged", "formulas", "start at row 4", "totals")}},
		{"range", report, ingest.Options{Range: "C4:C6"}, outcome{columns: "n BIGINT", rows: list("1", "2"), notes: list("merged", "formulas")}},
		{"numbers among decimal commas", mixed, none, outcome{columns: "n VARCHAR", rows: list("1.234", "2,5"), notes: list("not clear")}},
		{"the same, with the mark given", mixed, ingest.Options{Decimal: ","}, outcome{columns: "n DECIMAL(18,3)", rows: list("1.234", "2.500")}},
		{"the same, with a type given", mixed, ingest.Options{Types: map[string]string{"n": "DOUBLE"}}, outcome{refused: "row 3"}},
		{"sheet cut short", cutSheet(t, report), none, outcome{refused: "cut short"}},
		{"no such sheet", report, ingest.Options{Sheet: "x"}, outcome{refused: `["Sheet1"]`}},
		{"not a workbook", "a,b\n", none, outcome{refused: "not an xlsx workbook"}},
	})
}

// cutSheet drops the last rows of a workbook's sheet, and the tags that close it.
func cutSheet(t *testing.T, data string) string {
	archive, err := zip.NewReader(strings.NewReader(data), int64(len(data)))
	if err != nil {
		t.Fatal(err)
	}
	var out bytes.Buffer
	w := zip.NewWriter(&out)
	for _, part := range archive.File {
		r, _ := part.Open()
		text, _ := io.ReadAll(r)
		text, _, _ = bytes.Cut(text, []byte(`<row r="6"`))
		to, _ := w.Create(part.Name)
		_, _ = to.Write(text)
	}
	w.Close()
	return out.String()
}

func TestWorkbookSheets(t *testing.T) {
	t.Parallel()
	sheets := func(names ...string) string {
		return write(t, t.TempDir(), "Book.xlsx", workbook(t, func(f *excelize.File) error {
			err := errors.Join(setRows(f, "Read me", 1, []any{"About"}, []any{"Our sales"}),
				setRows(f, "Pay", 1, []any{"k", "n"}, []any{"a", 1}), f.SetSheetVisible("Pay", false))
			for _, name := range names {
				err = errors.Join(err, setRows(f, name, 1, []any{"k", "n"}, []any{"a", 1}))
			}
			return err
		}))
	}
	for _, c := range []struct{ path, sheet, want string }{
		{sheets("Q1"), "", "[book_read_me book]"},
		{sheets("Q 1", "Q-1"), "", "[book_read_me book_q_1 book_q_1_2]"},
		{sheets("Q1"), "pay", "[book]"},
	} {
		d := mustLoad(t, c.path, ingest.Options{Sheet: c.sheet})
		var names []string
		for _, table := range d.Tables {
			if names = append(names, table.Name); len(rowsOf(t, d, table)) != 1 {
				t.Errorf("%s does not have one row", table.Name)
			}
		}
		if fmt.Sprint(names) != c.want {
			t.Errorf("tables are %v, want %s", names, c.want)
		}
		if noted := strings.Contains(fmt.Sprint(d.Tables), "hidden sheet"); noted != (c.sheet == "") {
			t.Errorf("tables are %v", d.Tables)
		}
	}
}
