package ingest

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/edocs-dev/edocs/internal/engine"
)

func loadParquet(l *loader, sourcePath string, paths []string, set *settings) ([]Table, error) {
	// Folders such as year=2026 are columns only where a pattern spans them.
	query := fmt.Sprintf("FROM read_parquet(%s, union_by_name = true", quotePaths(paths))
	if !IsPattern(filepath.Dir(sourcePath)) {
		query += ", hive_partitioning = false"
	}
	query += ")"

	if _, err := l.exec(fmt.Sprintf(
		"COPY (SELECT column_name AS Name, column_type AS Type FROM (DESCRIBE %s)) TO 'columns' (FORMAT json, ARRAY true)", query)); err != nil {
		return nil, err
	}
	described, err := os.ReadFile("columns")
	if err != nil {
		return nil, err
	}
	table := Table{Name: TableName(sourcePath)}
	if err := json.Unmarshal(described, &table.Columns); err != nil {
		return nil, err
	}
	names := make([]string, len(table.Columns))
	for i, c := range table.Columns {
		names[i] = c.Name
	}
	list := make([]string, len(names))
	for i, name := range columnNames(names) {
		c := &table.Columns[i]
		list[i] = engine.Quote(c.Name)
		if given, ok := set.types[fold(name)]; ok {
			c.Type = given.sql
			list[i] += "::" + c.Type
		}
		c.Name = name
		list[i] += " AS " + engine.Quote(name)
	}
	l.meter.step(1)
	table.Rows, err = l.create(table.Name, "SELECT "+strings.Join(list, ", ")+" "+query)
	return []Table{table}, err
}
