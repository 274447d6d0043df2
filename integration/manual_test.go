//go:build integration

package integration

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/edocs-dev/edocs/internal/node/nodetest"
)

var (
	shellExample = regexp.MustCompile("(?ms)^```sh\n(.*?)^```")
	// These need the checkout, a terminal or a person. Other tests run them.
	runElsewhere = regexp.MustCompile(`(?m)^(go |\.ci/|"\$PROJECT|edocs demo --tmux|edocs mission (propose|show|end)).*$`)
)

// givens is what a page's reader is taken to have, beyond the files below.
var givens = map[string]string{
	"gateway.md": `printf 'url: http://localhost:8730\nkeys: ["${EDOCS_GATEWAY_KEY}"]\ntenants: [{id: acme, url: "http://localhost:8710"}]\n' >gateway.yaml`,
	"hosts.md":   "edocs serve sales.csv &\nedocs person add bob\nedocs agent add assistant --person bob\nmkdir .vscode",
	"policy.md": `mkdir -p $EDOCS_DIR; cp sales.csv $EDOCS_DIR/orders.csv; printf 'description\nA hat\n' >$EDOCS_DIR/products.csv; printf 'phone\n555-0100\n' >$EDOCS_DIR/customers.csv
echo '{sources: {orders: {file: orders.csv}, products: {file: products.csv}, customers: {file: customers.csv}},
  roles: {analyst: {}, support: {}, regional: {tables: {orders: {allow: [region, amount], rows: region = $region}}}}}' >$EDOCS_DIR/edocs.yaml`,
}

// Each page's examples run in order, as one session at a shell. The hosts are stand-ins.
func TestTheManualsExamplesRun(t *testing.T) {
	pages, _ := filepath.Glob("../docs/*.md")
	for _, page := range append(pages, "../README.md") {
		text, err := os.ReadFile(page)
		nodetest.Must(t, err)
		var script strings.Builder
		for _, example := range shellExample.FindAllStringSubmatch(string(text), -1) {
			script.WriteString(runElsewhere.ReplaceAllString(example[1], ""))
		}
		if strings.TrimSpace(script.String()) != "" {
			t.Run(filepath.Base(page), func(t *testing.T) { runExamples(t, givens[filepath.Base(page)]+"\n"+script.String()) })
		}
	}
}

func runExamples(t *testing.T, script string) {
	const sales = "region,amount\nemea,2\napac,40\n"
	work, bin := t.TempDir(), t.TempDir()
	for name, text := range map[string]string{
		"staff.csv": "name,department,salary\nAvery,engineering,142000\n",
		"sales.csv": sales, "data/sales.csv": sales, "exports/sales.csv": sales, "logs/events_1.jsonl": `{"kind":"view"}`,
	} {
		nodetest.Must(t, os.MkdirAll(filepath.Dir(filepath.Join(work, name)), 0o700))
		nodetest.Must(t, os.WriteFile(filepath.Join(work, name), []byte(text), 0o600))
	}
	nodetest.Must(t, os.Symlink(binary, filepath.Join(bin, "edocs")))
	for _, host := range []string{"claude", "codex"} {
		nodetest.Must(t, os.WriteFile(filepath.Join(bin, host), []byte("#!/bin/sh\n"), 0o700))
	}
	// A server in the foreground has passed if it takes a command. One in the background must still be up at the end.
	script = regexp.MustCompile(`(?m)^(edocs serve\b[^&#\n]*)(#.*)?$`).ReplaceAllString(script, "$1 & sleep 1; edocs doc list; kill $$!; wait $$!")
	script = strings.ReplaceAll(script, "postgres://reader@db/shop", "'"+need(t, "EDOCS_TEST_POSTGRES")+"'")
	script = regexp.MustCompile(`(?m)&$`).ReplaceAllString(script, `& servers+=($$!)`)
	cmd := command(t, "bash", "-euxc", "servers=()\n"+script+"\n"+`for pid in "${servers[@]}"; do sleep 1; kill $pid; wait $pid; done`)
	cmd.Dir, cmd.SysProcAttr = work, &syscall.SysProcAttr{Setpgid: true}
	dir := filepath.Join(t.TempDir(), "node")
	if err := os.Mkdir(dir, 0o700); err != nil {
		t.Fatal(err)
	}
	cmd.Env = append(cmd.Env, "PATH="+bin+":/usr/bin:/bin", "EDOCS_DIR="+dir)
	log, err := os.Create(filepath.Join(t.TempDir(), "log"))
	nodetest.Must(t, err)
	defer log.Close()
	cmd.Stdout, cmd.Stderr = log, log
	if err := cmd.Run(); err != nil {
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) // the servers that it left
		out, _ := os.ReadFile(log.Name())
		t.Errorf("%v\n%s", err, out)
	}
}
