package ingest

import (
	"fmt"
	"os"
	"strings"
	"testing"
)

// BenchmarkBlock times the two passes that are ours, on one thread.
func BenchmarkBlock(b *testing.B) {
	for _, c := range []struct{ name, header, row string }{
		{"plain", "id,name,email,amount,quantity,day", "%[1]d,Customer %[1]d,user%[1]d@example.com,%[2]d.99,%[2]d,2026-03-25\n"},
		{"german", "id;name;email;amount;quantity;day", "%[1]d;\"Kunde %[1]d\";user%[1]d@example.com;1.%03[2]d,99;%[2]d;25.03.2026\n"},
	} {
		var text strings.Builder
		text.WriteString(c.header + "\n")
		for i := 0; text.Len() < blockSize/2; i++ {
			fmt.Fprintf(&text, c.row, i*7919, i%1000)
		}
		g := &grid{path: b.TempDir() + "/t.csv"}
		set, _ := Source{}.settings()
		if err := os.WriteFile(g.path, []byte(text.String()), 0o600); err != nil {
			b.Fatal(err)
		}
		s, err := surveyGrid(g, set, func(float64) {})
		if err != nil {
			b.Fatal(err)
		}
		columns, parts := unite([]*survey{s}, new(notes))
		chooseTypes(columns, []*survey{s}, set, new(notes))
		all := block{text: text.String(), line: 1}
		b.Run(c.name+"/survey", func(b *testing.B) {
			for b.SetBytes(int64(text.Len())); b.Loop(); {
				_, _ = s.surveyBlock(all)
			}
		})
		b.Run(c.name+"/rewrite", func(b *testing.B) {
			for b.SetBytes(int64(text.Len())); b.Loop(); {
				_, _ = parts[0].rewriteBlock(all, columns)
			}
		})
	}
}
