package main

import (
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	_ "github.com/jackc/pgx/v5/stdlib"
	_ "github.com/mattn/go-sqlite3"

	"github.com/edocs-dev/edocs/internal/audit"
	"github.com/edocs-dev/edocs/internal/store"
)

// seed writes the sources, and makes the two nodes' folders.
func (w *world) seed() (err error) {
	files := map[string]string{"exports/readings.csv": csv(w.columns, w.bytes)}
	for i := range w.files - 1 {
		files[fmt.Sprintf("exports/batch_%d.csv", i)] = csv(10, 2000)
	}
	if w.data, err = w.Folder(files); err != nil {
		return err
	}
	if w.alice, err = w.newNode("alice"); err != nil {
		return err
	}
	if w.bob, err = w.newNode("bob"); err != nil {
		return err
	}
	return errors.Join(w.seedTables(), w.seedAudit())
}

func (w *world) sources() []string {
	return []string{filepath.Join(w.data, "exports"), w.database}
}

func csv(columns, bytes int) string {
	text := []byte("id")
	for c := range columns - 1 {
		text = fmt.Append(text, ",level_", c)
	}
	for row := 0; len(text) < bytes; row++ {
		text = fmt.Append(text, "\n", row)
		for c := range columns - 1 {
			text = fmt.Appendf(text, ",%d.5", (row*7919+c*104729)%100_000)
		}
	}
	return string(text) + "\n"
}

func (w *world) seedTables() (err error) {
	driver := "sqlite3"
	if w.database = filepath.Join(w.data, "shop.db"); w.postgres {
		driver = "pgx"
		if w.database, err = w.Postgres(); err != nil {
			return err
		}
	}
	db, err := sql.Open(driver, w.database)
	if err != nil {
		return err
	}
	var script strings.Builder
	for i := range w.tables {
		fmt.Fprintf(&script, `CREATE TABLE orders_%d (id INTEGER PRIMARY KEY, earlier INTEGER REFERENCES orders_%d (id), region TEXT, email TEXT,
			status TEXT, amount REAL, refund REAL, ordered_at DATE);
			INSERT INTO orders_%[1]d VALUES (1, 1, 'emea', 'avery@example.com', 'paid', 12.5, 0, '2024-01-02');`, i, i/2)
		if i%100 == 99 || i == w.tables-1 { // PostgreSQL has locks for only so many
			_, failed := db.Exec("BEGIN;" + script.String() + "COMMIT")
			err = errors.Join(err, failed)
			script.Reset()
		}
	}
	return errors.Join(err, db.Close())
}

func (w *world) seedAudit() error {
	db, err := store.Open(w.ctx, filepath.Join(w.alice.dir, "edocs.db"))
	if err != nil {
		return err
	}
	log, err := audit.Open(w.ctx, db)
	if err == nil {
		err = db.Write(w.ctx, func(tx *store.Tx) (err error) {
			for i := 0; i < w.records && err == nil; i++ {
				err = log.Append(tx, audit.Event{
					Action: "query", Actor: fmt.Sprint("key_", i%50), Subject: "orders_1", Decision: audit.Allowed,
					Detail: struct{ SQL string }{fmt.Sprint("SELECT region, sum(amount) FROM orders_1 WHERE id > ", i, " GROUP BY 1")},
				})
			}
			return err
		})
	}
	return errors.Join(err, db.Close())
}

// addMetric turns on revenue_by_period, once the node has written its edocs.yaml.
func (w *world) addMetric() error {
	path := filepath.Join(w.alice.dir, "edocs.yaml")
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	return os.WriteFile(path, append(text, "\nmetrics: {revenue: {table: orders_1, time: ordered_at, gross: amount, net: amount - refund}}\n"...), 0o600)
}

// multiply adds rows to a table of a node's store, where making each would take
// hours. Their columns are made from those of its last row, and a number n.
func (w *world) multiply(n *node, count int, table, columns string) error {
	db, err := sql.Open("sqlite3", filepath.Join(n.dir, "edocs.db")+"?_busy_timeout=60000")
	if err != nil {
		return err
	}
	_, err = db.Exec(`WITH RECURSIVE numbers(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < ?),
		one AS MATERIALIZED (SELECT * FROM `+table+` ORDER BY rowid DESC LIMIT 1) INSERT INTO `+table+` SELECT `+columns+` FROM one, numbers`, count)
	return errors.Join(err, db.Close())
}

// writeRules writes a file of rules about agents that never call.
func (w *world) writeRules(path string) error {
	rules := make([]arguments, w.rules)
	for i := range rules {
		rules[i] = arguments{"id": fmt.Sprint("rule-", i), "doc": "readings", "function": "identity@1", "to": fmt.Sprintf("aauth:other%d@bob.localhost", i)}
	}
	text, err := json.Marshal(arguments{"rules": rules})
	return errors.Join(err, os.WriteFile(path, text, 0o600))
}

// projectFiles returns pages that link to each other, and Go that they tell of.
func projectFiles(count int) map[string]string {
	files := map[string]string{".edocs/reference-adapter.toml": `adapters = ["markdown", "go"]`}
	for i := range count / 2 {
		files[fmt.Sprintf("docs/page%d.md", i)] = fmt.Sprintf("# Page %d\n\nRefunds follow [an earlier page](page%d.md).\n\n## Totals\n\nSee `Total%[1]d`.\n", i, i/2)
		files[fmt.Sprintf("part%d/total%d.go", i/50, i)] = fmt.Sprintf("package part\n\n// Total%d adds up refunds.\nfunc Total%[1]d() int { return %[1]d }\n", i)
	}
	return files
}
