package ingest_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/edocs-dev/edocs/internal/ingest"
)

type fileCase struct {
	name, text string
	options    ingest.Options
	want       outcome
}

func runCases(t *testing.T, file string, cases []fileCase) {
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			d, err := load(t, write(t, t.TempDir(), file, c.text), c.options)
			c.want.check(t, d, err)
		})
	}
}

func list(items ...string) []string { return items }

func TestFindsTheTable(t *testing.T) {
	const table = "name,n\nAvery,1\nCasey,2\n"
	plain := func(notes ...string) outcome {
		return outcome{columns: "name VARCHAR, n BIGINT", rows: list("Avery|1", "Casey|2"), notes: notes}
	}
	none := ingest.Options{}
	runCases(t, "t.csv", []fileCase{
		{"old Mac line ends", "name,n\rAvery,1\rCasey,2\r", none, plain()},
		{"mixed line ends", "name,n\r\nAvery,1\nCasey,2", none, plain()},
		{"spaces and quotes", "name , \"n\"\n \"Avery\" , 1\n   \nCasey\u00a0, \"2\"\n", none, plain()},
		{"delimiter after each row", "name,n,\nAvery,1,\nCasey,2,\n", none, plain()},
		{"pipes", "name|n\nAvery|1\nCasey|2\n", none, plain()},
		{"comments above", "# Exported: 2026-01-01\n# by us, today\n# for you\n" + table, none, plain("start at line 4")},
		{"code fence", "```csv\n" + table + "```\n", none, plain("start at line 2", "footer")},
		{"row count below", table + "(2 rows)\n", none, plain("footer")},
		{"sentence below", table + "\nThese figures are not final\n", none, plain("footer")},
		{"totals below", table + "Total,3\n\nSource: us\n", none, plain("footer", "totals")},
		{"header again", "name,n\nAvery,1\nname,n\nCasey,2\n", none, plain("again at line 3")},
		{"units below the header", "name,n\n,kg\nAvery,1\nCasey,2\n", none, plain("units")},
		{"range", "x,y,z\nx,name,n\nx,Avery,1\nx,Casey,2\nx,Dave,3\n", ingest.Options{Range: "B2:C4"}, plain()},
		{"given delimiter", "name:n\nAvery:1\nCasey:2\n", ingest.Options{Delimiter: ":"}, plain()},
		{"details above", "Exported,today\nBy,us\nname,n,m\nAvery,1,2\nCasey,2,3\n", none,
			outcome{columns: "name VARCHAR, n BIGINT, m BIGINT", rows: list("Avery|1|2", "Casey|2|3"), notes: list("start at line 3")}},
		{"a company called Total", table + "Total,70\n", none,
			outcome{columns: "name VARCHAR, n BIGINT", rows: list("Avery|1", "Casey|2", "Total|70"), notes: list("kept as a row")}},
		{"totals with no label", table + "Dave,4\n,7\n", none,
			outcome{columns: "name VARCHAR, n BIGINT", rows: list("Avery|1", "Casey|2", "Dave|4"), notes: list("totals")}},
		{"last row with one value", table + "Dave,\n", none, outcome{columns: "name VARCHAR, n BIGINT", rows: list("Avery|1", "Casey|2", "Dave|∅")}},
		{"short row", "name,n\nAvery\nCasey,2\nDave,3\n", none,
			outcome{columns: "name VARCHAR, n BIGINT", rows: list("Avery|∅", "Casey|2", "Dave|3"), notes: list("from line 2 on")}},
		{"no header", "Avery,1\nCasey,2\n", none,
			outcome{columns: "column1 VARCHAR, column2 BIGINT", rows: list("Avery|1", "Casey|2"), notes: list("header: true")}},
		{"no header above addresses", "Avery,a@example.com\nCasey,c@example.com\n", none,
			outcome{columns: "column1 VARCHAR, column2 VARCHAR", rows: list("Avery|a@example.com", "Casey|c@example.com"), notes: list("header: true")}},
		{"numbers given as a header", "name,1\nCasey,2\n", ingest.Options{Header: new(true)}, outcome{columns: "name VARCHAR, 1 BIGINT", rows: list("Casey|2")}},
		{"years as a header", "land,2025,2026\nNO,1,2\n", none, outcome{columns: "land VARCHAR, 2025 BIGINT, 2026 BIGINT", rows: list("NO|1|2")}},
		{"periods as a header", "bond,3 mo,6 mo\nUS,1,2\n", none, outcome{columns: "bond VARCHAR, 3 mo BIGINT, 6 mo BIGINT", rows: list("US|1|2")}},
		{"index column", ",n\n0,5\n1,6\n", none, outcome{columns: "column1 BIGINT, n BIGINT", rows: list("0|5", "1|6")}},
		{"index of text", ",city\nalice,Paris\nbob,Rome\n", none,
			outcome{columns: "column1 VARCHAR, city VARCHAR", rows: list("alice|Paris", "bob|Rome"), notes: list("header: false")}},
		{"index of text below a title", "People\n,city\nalice,Paris\nbob,Rome\n", none,
			outcome{columns: "column1 VARCHAR, city VARCHAR", rows: list("alice|Paris", "bob|Rome"), notes: list("start at line 2", "header: false")}},
		{"index of two levels", ",,city\nx,alice,Paris\nx,bob,Rome\n", none,
			outcome{columns: "column1 VARCHAR, column2 VARCHAR, city VARCHAR", rows: list("x|alice|Paris", "x|bob|Rome"), notes: list("header: false")}},
		{"index of two levels beside numbers", ",,n\nx,alice,1\nx,bob,5\n", none,
			outcome{columns: "column1 VARCHAR, column2 VARCHAR, n BIGINT", rows: list("x|alice|1", "x|bob|5")}},
		{"title on the right", ",Draft\n" + table, none, plain("start at line 2")},
		{"repeated names", "n,N,n_2,\"it's \"\"x\"\"\n(kg)\"\n1,2,3,4\n", none,
			outcome{columns: `n BIGINT, N_3 BIGINT, n_2 BIGINT, it's "x" (kg) BIGINT`, rows: list("1|2|3|4"), notes: list("N_3: An earlier")}},
		{"header alone", "a,b\n", none, outcome{columns: "a VARCHAR, b VARCHAR", notes: list("header: false")}},
		{"one column of decimal commas", "x\n1,5\n2,25\n", none, outcome{columns: "x DECIMAL(18,2)", rows: list("1.50", "2.25"), notes: list("A comma was read")}},
		{"lists in a cell", "id,tags\n1,a;b\n2,c;d\n", none, outcome{columns: "id BIGINT, tags VARCHAR", rows: list("1|a;b", "2|c;d")}},
		{"quotes as text", "item,n\n5\" nails,1\n\"Big\" box,2\n\"a,\"\"b\"\"\r\nc\",3\n", none,
			outcome{columns: "item VARCHAR, n BIGINT", rows: list(`5" nails|1`, `"Big" box|2`, "a,\"b\"\r\nc|3")}},
		{"accents", "city,n\nZu\u0308rich,1\n", none, outcome{columns: "city VARCHAR, n BIGINT", rows: list("Zürich|1")}},

		{"empty", " \n\n", none, outcome{refused: "is empty"}},
		{"long row", table + "Dave, Jr,3\n", none, outcome{refused: "line 4, has 3 cells"}},
		{"open quote", "name,n\n\"Avery,1\nCasey,2\n\"Dave\",3\n", none, outcome{refused: "line 2, has a quote"}},
		{"open quote in a large file", table + "\"Dave,3\n" + strings.Repeat("Casey,2\n", 2<<20), none, outcome{refused: "more than 8 MiB at line 4"}},
		{"UTF-16 with no mark", "a\x00,\x00b\x00\n\x00", none, outcome{refused: "encoding"}},
		{"too many columns", strings.Repeat("a,", 5000) + "a\n", none, outcome{refused: "more than 4096 columns"}},
		{"bad range", table, ingest.Options{Range: "C3:A1"}, outcome{refused: "range cannot be"}},
		{"bad encoding", table, ingest.Options{Encoding: "klingon"}, outcome{refused: "encoding cannot be"}},
		{"bad date format", table, ingest.Options{DateFormat: "%Y"}, outcome{refused: "date_format cannot be"}},
		{"SQL as a type", table, ingest.Options{Types: map[string]string{"n": "INT); DROP"}}, outcome{refused: "the type of n cannot be"}},
		{"type for no column", table, ingest.Options{Types: map[string]string{"m": "INT"}}, outcome{refused: `no column "m"`}},
	})
}

// TestChoosesTypes loads one column, x, beside a column of row numbers.
func TestChoosesTypes(t *testing.T) {
	var cases []fileCase
	add := func(delimiter string, options ingest.Options, cells, sqlType, values string, notes ...string) {
		c := fileCase{name: strings.ReplaceAll(cells, "%", " percent"), text: "i" + delimiter + "x\n", options: options, want: outcome{columns: "i BIGINT, x " + sqlType, notes: notes}}
		for i, cell := range strings.Split(cells, "|") {
			c.text += fmt.Sprintf("%d%s\"%s\"\n", i, delimiter, cell)
		}
		for i, value := range strings.Split(values, "|") {
			c.want.rows = append(c.want.rows, fmt.Sprint(i, "|", value))
		}
		if sqlType == "" {
			c.want.refused = values
		}
		cases = append(cases, c)
	}
	guess := func(cells, sqlType, values string, notes ...string) {
		add(",", ingest.Options{}, cells, sqlType, values, notes...)
	}
	text := func(cells string, notes ...string) { guess(cells, "VARCHAR", cells, notes...) }
	given := func(cells, sqlType, values string, notes ...string) {
		add(",", ingest.Options{Types: map[string]string{"X": sqlType}}, cells, sqlType, values, notes...)
	}

	guess("TRUE|false", "BOOLEAN", "true|false")
	guess("12.0|-3.0|+4", "BIGINT", "12|-3|4")
	guess("9007199254740993|1", "BIGINT", "9007199254740993|1")
	guess("10.00|.5", "DECIMAL(18,2)", "10.00|0.50")
	guess("1.2345E+03|1.5e-2", "DECIMAL(18,3)", "1234.500|0.015")
	guess("12345678901234567890.25", "DECIMAL(38,2)", "12345678901234567890.25")
	guess("0.30000000000000004|1", "DOUBLE", "0.30000000000000004|1.0")
	guess("1.5|-inf", "DOUBLE", "1.5|-inf")
	guess("1,234.5|12,34,567|1'000|−2|１２", "DECIMAL(18,1)", "1234.5|1234567.0|1000.0|-2.0|12.0")
	guess("1,234|12", "BIGINT", "1234|12", "A point was read")
	guess("1.234|12", "DECIMAL(18,3)", "1.234|12.000")
	guess("$1.50|-$2|($3.25)", "DECIMAL(18,2)", "1.50|-2.00|-3.25", "currency", "negative")
	guess("12%|7.5 %", "DECIMAL(18,1)", "12.0|7.5", "percent")
	guess("1|#DIV/0!|n/a|", "BIGINT", "1|∅|∅|∅", "read as NULL")
	guess("2026-03-25|25 Mar 2026|March 25, 2026|2026/3/25", "DATE", "2026-03-25|2026-03-25|2026-03-25|2026-03-25")
	guess("01/02/2026|13/02/2026", "DATE", "2026-02-01|2026-02-13")
	guess("2026-03-25|0000-00-00", "DATE", "2026-03-25|∅", "read as NULL")
	guess("01.02.2026", "DATE", "2026-02-01", "dates with dots")
	guess("3/25/26 1:05 PM|3/26/99 12:00 am", "TIMESTAMP", "2026-03-25 13:05:00|1999-03-26 00:00:00", "two digits")
	guess("2026-03-25T10:00:00.5|2026-03-26", "TIMESTAMP", "2026-03-25 10:00:00.5|2026-03-26 00:00:00")
	guess("2026-03-25T10:00:00Z|2026-03-25 15:30:00+05:30", "TIMESTAMP WITH TIME ZONE", "2026-03-25 10:00:00+00|2026-03-25 10:00:00+00")
	guess("2026-03-25 05:00 -0500|2026-03-25 10:00:00 UTC", "TIMESTAMP WITH TIME ZONE", "2026-03-25 10:00:00+00|2026-03-25 10:00:00+00")
	guess("09:30:00|1:15 pm", "TIME", "09:30:00|13:15:00")
	text("Yes|No|None|-")
	text("US|NA", "kept as text")
	text("12|007", "start with 0")
	text("+4712345678|912 345 678", "telephone")
	text("12E3|4E1", "codes")
	text("192.168.100.200|172.160.100.100", "decimal mark")
	text("$5|€5", "different units")
	text("5 kg|7 kg", "a unit")
	text("1|2|about 3", "line 4 is not")
	text("2026-02-28|2026-02-30", "line 3 is not")
	text("13/01/2026|01/13/2026", "another order")
	text("2026-03-25 10:00:00Z|2026-03-25 10:00:00", "only some")
	text("1.2.10|1.3.11")
	add(";", ingest.Options{}, "1.234|12", "VARCHAR", "1.234|12", "not clear")
	add(";", ingest.Options{}, "1 234,5|1\u00a0000|1.000.000", "DECIMAL(18,1)", "1234.5|1000.0|1000000.0")
	add(";", ingest.Options{Decimal: ","}, "1.234|12", "BIGINT", "1234|12")
	add(",", ingest.Options{DateFormat: "MM/DD/YYYY"}, "01/02/2026", "DATE", "2026-01-02")
	add(",", ingest.Options{DateFormat: "%d/%m/%Y"}, "1/2/2026 10:00", "TIMESTAMP", "2026-02-01 10:00:00")
	add(",", ingest.Options{DateFormat: "%Y%m%d"}, "20260325", "DATE", "2026-03-25")
	add(",", ingest.Options{Missing: list("-999", "?")}, "-999|?|4", "BIGINT", "∅|∅|4")
	given("5 kg|007", "BIGINT", "5|7")
	given("1| a |NA", "VARCHAR", "1| a |NA")
	given("Yes|n|1", "BOOLEAN", "true|false|true")
	given("46106", "DATE", "2026-03-25")
	refuse := func(cells, sqlType, refusal string) {
		add(",", ingest.Options{Types: map[string]string{"x": sqlType}}, cells, "", refusal)
	}
	refuse("1|2.6", "BIGINT", `line 3: the value of "x" cannot be read as BIGINT`)
	refuse("1.5|2.5|many", "DOUBLE", "line 4")
	refuse("01/02/2026", "DATE", "date_format")
	refuse("2026-03-25 10:00:00", "DATE", "cannot be read as DATE")
	refuse("123456", "DECIMAL(4,2)", "does not fit")
	runCases(t, "t.csv", cases)
}

func TestColumnsSettleEachOthersDoubts(t *testing.T) {
	none := ingest.Options{}
	runCases(t, "t.csv", []fileCase{
		{"decimal mark", "a;b\n1,5;1.234\n", none, outcome{columns: "a DECIMAL(18,1), b BIGINT", rows: list("1.5|1234"), notes: list("b: A comma")}},
		{"lists among points", "a,b\n1.5,\"1,2\"\n", none, outcome{columns: "a DECIMAL(18,1), b VARCHAR", rows: list("1.5|1,2"), notes: list("b: Kept as text")}},
		{"day and month", "a,b\n3/25/2026,1/2/2026\n", none, outcome{columns: "a DATE, b DATE", rows: list("2026-03-25|2026-01-02"), notes: list("b: Day and month")}},
		{"NA", "n,sex,code\n1,male,NO\nNA,NA,NA\n", none,
			outcome{columns: "n BIGINT, sex VARCHAR, code VARCHAR", rows: list("1|male|NO", "∅|∅|NA"), notes: list("sex: Markers", "code: Texts")}},
		{"serial dates", "order_date,n\n46106,46106\n", none, outcome{columns: "order_date BIGINT, n BIGINT", rows: list("46106|46106"), notes: list("serial")}},
	})
}

// TestTypesHoldOverTheWholeFile puts the one telling value of each column
// several blocks into a file.
func TestTypesHoldOverTheWholeFile(t *testing.T) {
	const rows = 150_000
	var text strings.Builder
	text.WriteString("i,code,n,day,note\n")
	for i := range rows {
		fmt.Fprintf(&text, "%d,120,2,01/02/2026,\"two\nlines\"\n", i)
	}
	fmt.Fprintf(&text, "%d,007,2.6,01/13/2026,\n", rows)
	d := mustLoad(t, write(t, t.TempDir(), "t.csv", text.String()), ingest.Options{})
	got := query(t, d.Path, "SELECT count(*), min(code), sum(n)::VARCHAR, min(day)::VARCHAR, count(note), bool_and(i = rowid) FROM t")
	if want := "150001|007|300002.6|2026-01-02|150000|true"; got[0] != want {
		t.Errorf("got %s, want %s", got[0], want)
	}
}
