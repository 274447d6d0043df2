package main

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"strconv"
	"time"

	"github.com/edocs-dev/edocs/bench/internal/rig"
)

// A question draws a query, and texts that a right answer has in it. The peers
// get the condition that our row policy adds.
type question func(policy string) (sql string, want []string)

// A server is a contender in rows 1 to 3.
type server struct {
	name, tool, key, policy string
	port                    int
	process                 *rig.Process
}

// servers starts eDocs on a source, then Toolbox and DBHub on PostgreSQL.
func (b *bench) servers(kind, source string) ([]server, error) {
	n, err := b.startNode("shop", salesConfiguration(kind, source))
	if err != nil {
		return nil, err
	}
	key, err := b.governed(n)
	if err != nil {
		return nil, err
	}
	servers := []server{{name: "eDocs", tool: "run_analytics_query", key: key, port: n.port, process: n.Process}}
	peers, err := b.databasePeers()
	if err != nil {
		return nil, err
	}
	for _, peer := range peers {
		p, err := b.Serve(peer.http, peer.port)
		if err != nil {
			return nil, err
		}
		servers = append(servers, server{name: peer.name, tool: "execute_sql", policy: " AND region = '" + ourRegion + "'", port: peer.port, process: p})
	}
	return servers, nil
}

// load asks from several callers at once. It returns how long each call took.
func (s server) load(callers int, duration time.Duration, q question) ([]float64, error) {
	calls := make([]func() error, callers)
	for i := range calls {
		conn, err := rig.Dial(s.port)
		if err != nil {
			return nil, err
		}
		defer conn.Close()
		client, err := conn.MCP(s.key, rig.Common)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", s.name, err)
		}
		calls[i] = func() error { return s.ask(client, q) }
	}
	return closedLoop(duration, calls)
}

func (s server) ask(client *rig.Client, q question) error {
	sql, want := q(s.policy)
	reply, err := client.Call(s.tool, struct {
		SQL string `json:"sql"`
	}{sql})
	if err == nil {
		err = checkReply(reply, want)
	}
	if err != nil {
		return fmt.Errorf("%s: %s: %w", s.name, sql, err)
	}
	if masked := !bytes.Contains(reply, []byte("Customer ")); s.key != "" && !masked {
		return fmt.Errorf("%s: a name is not masked: %.500s", s.name, reply)
	}
	return nil
}

// race warms the servers up, and returns the median of measure for each.
func (b *bench) race(servers []server, callers int, q question, measure func(s server, took []float64, elapsed, cpu float64) float64) ([]float64, error) {
	duration := either(b, 2*time.Second, 500*time.Millisecond)
	trials := make([]trial, len(servers))
	for i, s := range servers {
		if _, err := s.load(callers, duration, q); err != nil {
			return nil, err
		}
		trials[i] = func() (float64, error) {
			start, cpu := time.Now(), cpuOf(s.process)
			took, err := s.load(callers, duration, q)
			if err != nil {
				return 0, err
			}
			return measure(s, took, time.Since(start).Seconds(), cpuOf(s.process)-cpu), nil
		}
	}
	return byTurns(either(b, 5, 1), trials...)
}

// throughput returns lines against Toolbox and DBHub, and one for CPU.
func (b *bench) throughput(work string, q question, overToolbox, overDBHub target) ([]line, error) {
	url, err := b.salesDatabase()
	if err != nil {
		return nil, err
	}
	servers, err := b.servers("url", url)
	if err != nil {
		return nil, err
	}
	cpuPerCall := map[string][]float64{}
	rates, err := b.race(servers, 8, q, func(s server, took []float64, elapsed, cpu float64) float64 {
		cpuPerCall[s.name] = append(cpuPerCall[s.name], cpu/float64(len(took)))
		return float64(len(took)) / elapsed
	})
	if err != nil {
		return nil, err
	}
	return []line{
		{work, perSecond, rates[0], rates[1], "Toolbox", overToolbox},
		{"the same", perSecond, rates[0], rates[2], "DBHub", overDBHub},
		{"server CPU for one call", seconds, rig.Median(cpuPerCall["eDocs"]), rig.Median(cpuPerCall["Toolbox"]), "Toolbox", target{}},
	}, nil
}

const salesColumns = "id, region, name, email, amount, quantity, day"

func (b *bench) manyRows() ([]line, error) {
	return b.throughput("200 rows from PostgreSQL, 8 callers", func(policy string) (string, []string) {
		first := 4 * rand.IntN(salesRows/4-200)
		last := first + 4*199
		return fmt.Sprintf("SELECT %s FROM sales WHERE id >= %d AND id <= %d%s ORDER BY id", salesColumns, first, last, policy),
			[]string{emailOf(first), emailOf(last)}
	}, atLeast(2), atLeast(2))
}

// lookUp asks for one row by its id, of a table with that many.
func lookUp(table string, rows int) question {
	return func(policy string) (string, []string) {
		id := 4 * rand.IntN(rows/4)
		return fmt.Sprintf("SELECT %s FROM %s WHERE id = %d%s", salesColumns, table, id, policy), []string{emailOf(id)}
	}
}

func checkReply(reply []byte, want []string) error {
	for _, text := range want {
		if !bytes.Contains(reply, []byte(text)) {
			return fmt.Errorf("an answer lacks %s: %.500s", text, reply)
		}
	}
	return nil
}

func (b *bench) pointLookup() ([]line, error) {
	return b.throughput("One row by its key, 8 callers", lookUp("sales", salesRows), atLeast(1), atLeast(3))
}

// groupByQuestion asks for the sales of each quantity above a drawn amount.
func groupByQuestion(table string) question {
	var counts [200][21]int // by least amount, then quantity
	for id := 0; id < salesRows; id += 4 {
		s := saleAt(id)
		for amount := range min(s.cents/100+1, len(counts)) {
			counts[amount][s.quantity]++
		}
	}
	return func(policy string) (string, []string) {
		amount := rand.IntN(len(counts))
		var want []string
		for _, n := range counts[amount][1:] {
			want = append(want, strconv.Itoa(n))
		}
		return fmt.Sprintf("SELECT quantity, count(*) AS n, sum(amount) AS total FROM %s WHERE amount >= %d%s GROUP BY quantity ORDER BY quantity", table, amount, policy), want
	}
}

func (b *bench) groupBy() ([]line, error) {
	file, err := b.salesFile(salesRows)
	if err != nil {
		return nil, err
	}
	servers, err := b.servers("file", file)
	if err != nil {
		return nil, err
	}
	took, err := b.race(servers, 1, groupByQuestion("sales"), func(_ server, took []float64, _, _ float64) float64 { return rig.Median(took) })
	if err != nil {
		return nil, err
	}
	return []line{
		{"Group-by over a CSV of 1M rows; the peers have it in PostgreSQL", seconds, took[0], took[1], "Toolbox", atMost(0.1)},
		{"the same", seconds, took[0], took[2], "DBHub", atMost(0.1)},
	}, nil
}

func (b *bench) startUp() ([]line, error) {
	url, err := b.salesDatabase()
	if err != nil {
		return nil, err
	}
	dir, err := b.Folder(map[string]string{"edocs.yaml": salesConfiguration("url", url)})
	if err != nil {
		return nil, err
	}
	var memory [3][]float64
	start := func(i int) trial {
		return func() (float64, error) {
			peers, err := b.databasePeers()
			if err != nil {
				return 0, err
			}
			cmd := b.Edocs("serve", "--stdio", "--dir", dir, "--role", "regional", "--attr", "region="+ourRegion)
			if i > 0 {
				cmd = peers[i-1].stdio
			}
			began := time.Now()
			client, p, err := b.Stdio(cmd)
			if err != nil {
				return 0, err
			}
			defer p.Stop()
			tools, err := client.Request("tools/list", "{}")
			took := time.Since(began)
			if err == nil && !bytes.Contains(tools, []byte(`"sql"`)) {
				err = fmt.Errorf("no tool takes SQL: %.500s", tools)
			}
			time.Sleep(either(b, time.Second, 200*time.Millisecond))
			memory[i] = append(memory[i], float64(p.Usage().Memory))
			return took.Seconds(), err
		}
	}
	took, err := byTurns(either(b, 7, 3), start(0), start(1), start(2))
	if err != nil {
		return nil, err
	}
	return []line{
		{"Start to the first `tools/list`, on stdio", seconds, took[0], took[2], "DBHub", atMost(0.2)},
		{"the same", seconds, took[0], took[1], "Toolbox", target{}},
		{"memory when idle", mebibytes, rig.Median(memory[0]), rig.Median(memory[1]), "Toolbox", atMost(1)},
	}, nil
}
