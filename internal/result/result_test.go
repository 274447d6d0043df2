package result_test

import (
	"bufio"
	"bytes"
	"encoding/json"
	"io"
	"math/big"
	"reflect"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/edocs-dev/edocs/internal/result"
)

func texts(names []string, rows [][]string) *result.Table {
	var columns []result.Column
	for _, name := range names {
		columns = append(columns, result.Column{Name: name, Type: "VARCHAR"})
	}
	b := result.NewBuilder(columns)
	for _, row := range rows {
		for _, cell := range row {
			b.Text(cell)
		}
		b.EndRow()
	}
	return b.Table()
}

func drawTable(t *rapid.T) (*result.Table, [][]string) {
	names := rapid.SliceOfN(rapid.StringN(0, 8, -1), 1, 4).Draw(t, "names")
	rows := rapid.SliceOfN(rapid.SliceOfN(rapid.StringN(0, 20, -1), len(names), len(names)), 0, 30).Draw(t, "rows")
	return texts(names, rows), rows
}

func TestBytesAndBinaryRoundTrip(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		table, _ := drawTable(t)
		decoded, err := result.Decode(table.Bytes())
		if err != nil || !bytes.Equal(decoded.Bytes(), table.Bytes()) {
			t.Fatalf("%s: %v", table.Bytes(), err)
		}
		for _, table := range []*result.Table{table, decoded} {
			var pipe bytes.Buffer
			if err := table.Send(&pipe); err != nil {
				t.Fatal(err)
			}
			pipe.WriteString("next")
			in := bufio.NewReader(&pipe)
			sent, err := result.Receive(in)
			if rest, _ := io.ReadAll(in); err != nil || !bytes.Equal(sent.Bytes(), table.Bytes()) || sent.Len() != table.Len() || string(rest) != "next" {
				t.Fatalf("%s came back as %v before %q: %v", table.Bytes(), sent, rest, err)
			}
			if sent.Columns[0].Name = "another name"; !bytes.Contains(sent.Bytes(), []byte("another name")) {
				t.Fatalf("a column kept its old name in %s", sent.Bytes())
			}
		}
	})
}

func TestScaledIsSpeltAsDecimalIs(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		v, scale := rapid.Int64().Draw(t, "v"), rapid.IntRange(0, 38).Draw(t, "scale")
		exact := new(big.Rat).SetFrac(big.NewInt(v), new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(scale)), nil))
		b := result.NewBuilder(nil)
		b.Scaled(v, scale)
		b.Decimal([]byte(exact.FloatString(40)), scale)
		b.EndRow()
		if cells := b.Table().Cells(0); !bytes.Equal(cells[0], cells[1]) {
			t.Fatalf("got %s, want %s", cells[0], cells[1])
		}
	})
}

func TestPagesGiveEveryRowOnceWithinTheBudget(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		table, want := drawTable(t)
		maxRows, budget := rapid.IntRange(1, 10).Draw(t, "rows"), rapid.IntRange(450, 900).Draw(t, "budget")
		var got [][]string
		for offset, more := 0, true; more; {
			page := table.Page(offset, maxRows, budget)
			var rows [][]string
			var quick, slow any
			standard, _ := json.Marshal(page)
			if json.Unmarshal(page.Rows, &rows) != nil || json.Unmarshal(page.JSON(), &quick) != nil || json.Unmarshal(standard, &slow) != nil ||
				!reflect.DeepEqual(quick, slow) || len(rows) != page.RowCount || len(rows) > maxRows || result.Tokens(len(page.JSON())) > budget {
				t.Fatalf("bad page %s", page.JSON())
			}
			got, offset, more = append(got, rows...), page.NextOffset, page.Truncated
		}
		if !slices.EqualFunc(got, want, slices.Equal) {
			t.Fatalf("got %q, want %q", got, want)
		}
	})
}

func TestARowPastTheBudgetIsCut(t *testing.T) {
	long := texts([]string{"id", "body"}, [][]string{{"a", strings.Repeat(`é"`, 5000)}, {"b", "short"}})
	wide := texts(slices.Repeat([]string{"column"}, 500), slices.Repeat([][]string{slices.Repeat([]string{"a"}, 500)}, 2))
	for _, table := range []*result.Table{long, wide} {
		page := table.Page(0, 10, 500)
		var rows [][]string
		if json.Unmarshal(page.Rows, &rows) != nil || len(rows) != 1 || rows[0][0] != "a" || len(rows[0]) != len(page.Columns) ||
			page.Note == "" || page.NextOffset != 1 || result.Tokens(len(page.JSON())) > 500 {
			t.Errorf("bad page %s", page.JSON())
		}
	}
}

func TestDecodeRefusesWhatIsNotAResult(t *testing.T) {
	for _, data := range []string{``, `[]`, `{"columns":[],"rows":[]}`, `{"columns":[{"name":"a"}]}`, `{"columns":[{"name":"a"}],"rows":[["secret",2]]}`, `{"columns":[{"name":"a"}],"rows":["secret"]}`,
		`{"columns":[{}],"rows":[[]]}`, `{"columns":[{}],"rows":[[secret]]}`, `{"columns":[{}],"rows":[["secret"]`, `{"columns":[{}],"rows":[["secret\`,
		`{"columns":[{}],"rows":[[1]]} {}`, `{"columns":[{}],"rows":[[` + strings.Repeat("[", 1e6) + strings.Repeat("]", 1e6) + `]]}`,
	} {
		if _, err := result.Decode([]byte(data)); err == nil || strings.Contains(err.Error(), "secret") {
			t.Errorf("%.100s: got %v", data, err)
		}
	}
}

func TestDistinct(t *testing.T) {
	if got, want := result.Distinct([]string{"a", "A", "a_1", "a", "b"}), []string{"a", "A_1", "a_1_1", "a_2", "b"}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func FuzzDecodeAgreesWithTheLibrary(f *testing.F) {
	for _, rows := range []string{`[]`, ` [ [ 1 , "a" ] , [null,[]] ] `, `[["\\\"],[", {"a":[1,{"]":"}"}]}]]`, `[[1,2],3]`, `[null]`, `[[]]`, `{}`, `["[,"]`, `[[1,2],]`, `[[1,02]]`, `[[1,"\x"]]`, `[[1,2}]`, `[ ]`, "[]\v", "\u00a0[]"} {
		f.Add(rows)
	}
	f.Fuzz(func(t *testing.T, rows string) {
		var want [][]json.RawMessage
		good := json.Unmarshal([]byte(rows), &want) == nil && want != nil && !slices.ContainsFunc(want, func(row []json.RawMessage) bool { return len(row) != 2 })
		table, err := result.Decode([]byte(`{"columns":[{},{}],"rows":` + rows + `}`))
		if good != (err == nil) {
			t.Fatalf("got %v", err)
		}
		for i := 0; good && i < max(len(want), table.Len()); i++ {
			if !reflect.DeepEqual(table.Cells(i), want[i]) {
				t.Errorf("row %d is %s, want %s", i, table.Cells(i), want[i])
			}
		}
	})
}
