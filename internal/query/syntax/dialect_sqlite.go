package syntax

// SQLite has no decimals or dates. A decimal is a double, rounded to its scale
// after each step, and a date or timestamp is text as [engine.FormatTime] spells
// it. The functions named edocs_ are those of package engine/sqlite.
var sqlite = &dialect{
	name: "SQLite", placeholder: "?#", noLimit: " LIMIT -1", laxGroups: true, onlyRow: "edocs_only",
	crossJoin: " JOIN ", // CROSS JOIN would fix the order of the loops
	missing: onlyDuckDB("LATERAL", "column aliases", "INTERSECT ALL", "EXCEPT ALL",
		"ROLLUP, CUBE or GROUPING SETS", "ANY or ALL with a subquery", "RANGE with an offset over DECIMAL"),
	types: map[string]string{
		"bool": "INTEGER", "TINYINT": "INTEGER", "SMALLINT": "INTEGER", "INTEGER": "INTEGER", "BIGINT": "INTEGER", "decimal": "REAL",
		"double": "REAL", "text": "TEXT", "null": "TEXT", "date": "TEXT", "timestamp": "TEXT", "instant": "TEXT", "json": "TEXT", "blob": "BLOB",
	},
	templates: table(standard, portableCasts, map[string]string{
		"value(text)": "{0}",
		"greatest":    "coalesce(max({0}, {1}), {0}, {1})",
		"least":       "coalesce(min({0}, {1}), {0}, {1})",

		"cast(text,int); cast(text,double); cast(text,bool); cast(text,date); cast(text,timestamp); cast(text,instant); " +
			"cast(int,int); cast(double,int); cast(int,decimal); cast(decimal,decimal); cast(double,decimal); cast(text,decimal)": "edocs_cast({0}, '{name of type}', FALSE)",
		"try_cast(text,int); try_cast(text,decimal); try_cast(text,double); try_cast(text,bool); " +
			"try_cast(text,date); try_cast(text,timestamp)": "edocs_cast({0}, '{name of type}', TRUE)",
		// From a column whose type is not known.
		"cast(,int); cast(,decimal); cast(,double); cast(,bool); cast(,date); cast(,timestamp)": "edocs_cast({0}, '{name of type}', FALSE)",
		"cast(,text)": "CAST({0} AS TEXT)",

		"cast(decimal,int)":                        "edocs_cast(round({0}), '{name of type}', FALSE)",
		"cast(decimal,text)":                       "iif({0} IS NULL, NULL, printf('%.{its scale}f', {0}))",
		"cast(int,bool)":                           "edocs_cast({0}, 'BOOLEAN', TRUE)", // to SQLite, any text is <> 0
		"cast(bool,text)":                          "CASE {0} WHEN 1 THEN 'true' WHEN 0 THEN 'false' END",
		"cast(text,json)":                          "json({0})",
		"cast(date,timestamp); cast(date,instant)": "({0} || ' 00:00:00')",
		"cast(timestamp,date); cast(instant,date)": "substr({0}, 1, 10)",

		"+→decimal; -→decimal; *→decimal": "round({0} {name} {1}, {scale})",
		"/":                               "(CAST({0} AS REAL) / {1})",
		"//":                              "({0} / {1})",
		"%":                               "({0} % {1})",
		"%→decimal; %→double":             never,
		"round→int":                       "iif(typeof({0}) = 'real', round({0}, {1}), {0})",
		"round→decimal":                   "edocs_cast({0}, '{name of type}', FALSE)",
		"round→double":                    "edocs_round({0}, {1})",
		"random":                          "(random() / 18446744073709551616.0 + 0.5)",
		"pi":                              "3.141592653589793",
		"floor; ceil; trunc; sqrt; cbrt; exp; ln; log10; sin; cos; tan; asin; acos; atan; atan2; pow": "edocs_{name}({*})",

		"like/2":          "({0} GLOB edocs_glob({1}, ''))",
		"like/3":          "({0} GLOB edocs_glob({1}, {2}))",
		"strpos":          "instr({0}, {1})",
		"substr anywhere": "substr({*})",
		"left":            "substr({0}, 1, iif({1} < 0, max(length({0}) + {1}, 0), {1}))",
		"right":           "substr({0}, iif({1} < 0, 1 - {1}, max(length({0}) - {1} + 1, 1)))",
		"zero pad":        "substr('000' || {0}, -{1})",
		"lower; upper; reverse; md5; sha256; lpad; rpad; split_part; regexp_matches; regexp_extract; regexp_replace": "edocs_{name}({*})",
		"json_extract":        "({0} -> {1})",
		"json_extract_string": "CASE json_type({0}, {1}) WHEN 'text' THEN {0} ->> {1} WHEN 'null' THEN NULL ELSE {0} -> {1} END",

		"now":              "datetime('now')",
		"year":             "CAST(substr({0}, 1, 4) AS INTEGER)",
		"quarter":          "((substr({0}, 6, 2) + 2) / 3)",
		"month":            "CAST(substr({0}, 6, 2) AS INTEGER)",
		"day":              "CAST(substr({0}, 9, 2) AS INTEGER)",
		"hour":             "CAST(substr({0}, 12, 2) AS INTEGER)",
		"minute":           "CAST(substr({0}, 15, 2) AS INTEGER)",
		"second":           "CAST(substr({0}, 18, 2) AS INTEGER)",
		"week":             "CAST(strftime('%V', substr({0}, 1, 10)) AS INTEGER)",
		"isoyear":          "CAST(strftime('%G', substr({0}, 1, 10)) AS INTEGER)",
		"isodow":           "CAST(strftime('%u', substr({0}, 1, 10)) AS INTEGER)",
		"dayofyear":        "CAST(strftime('%j', substr({0}, 1, 10)) AS INTEGER)",
		"epoch":            "(unixepoch(substr({0}, 1, 19)) + CAST(substr({0}, 20) AS REAL))",
		"monthname":        "edocs_format_time({0}, 'January')",
		"dayname":          "edocs_format_time({0}, 'Monday')",
		"start of year":    "(substr({0}, 1, 4) || '-01-01 00:00:00')",
		"start of quarter": "(substr({0}, 1, 5) || printf('%02d', (substr({0}, 6, 2) - 1) / 3 * 3 + 1) || '-01 00:00:00')",
		"start of month":   "(substr({0}, 1, 7) || '-01 00:00:00')",
		"start of week":    "datetime(substr({0}, 1, 10), '-6 days', 'weekday 1')",
		"start of day":     "(substr({0}, 1, 10) || ' 00:00:00')",
		"start of hour":    "(substr({0}, 1, 13) || ':00:00')",
		"start of minute":  "(substr({0}, 1, 16) || ':00')",
		"start of second":  "substr({0}, 1, 19)",
		"add months":       "(date(substr({0}, 1, 10), {1} || ' months', 'floor') || substr({0}, 11))",
		"add days":         "(date(substr({0}, 1, 10), {1} || ' days') || substr({0}, 11))",
		"add seconds":      "(datetime(substr({0}, 1, 19), {1} || ' seconds') || substr({0}, 20))",
		"days after":       "date({0}, {1} || ' days')",
		"days between":     "CAST(julianday({1}) - julianday({0}) AS INTEGER)",
		"make_date":        "edocs_cast({0} || '-' || {1} || '-' || {2}, 'DATE', FALSE)",
		"to_months; to_days; to_seconds; time between; series; grouping; corr; covar_pop; covar_samp": never,

		"sum→decimal":         "round(sum{(}{0}{)}, {scale})",
		"bool_and; any_value": "min{(}{0}{)}",
		"bool_or":             "max{(}{0}{)}",
		"string_agg":          "edocs_join(json_group_array{(}{0} || ''{)}, {1})",
		"stddev_samp; stddev_pop; var_samp; var_pop; quantile_cont; quantile_disc; arg_max; arg_min": "edocs_{name}{(}{*}{]}",
	}),
}
