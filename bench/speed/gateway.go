package main

import (
	"bytes"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/edocs-dev/edocs/bench/internal/rig"
)

// gateway calls a node's quickest query, straight and through the gateway.
func (b *bench) gateway() ([]line, error) {
	database, err := b.salesDatabase()
	if err != nil {
		return nil, err
	}
	tenant, err := b.startNode("shop", salesConfiguration("url", database))
	if err != nil {
		return nil, err
	}
	key, err := rig.Output(b.Edocs("gateway", "keygen"))
	if err != nil {
		return nil, err
	}
	port := rig.FreePort()
	address := fmt.Sprint("http://gateway.localhost:", port)
	dir, err := b.Folder(map[string]string{"gateway.yaml": fmt.Sprintf(
		"url: %s\nkeys: [%q]\ntenants: [{id: shop, url: %q}]\nlimits: {requests_per_user: 1e6, requests_per_tenant: 1e6}",
		address, bytes.TrimSpace(key), tenant.url)})
	if err != nil {
		return nil, err
	}
	if _, err := b.Serve(b.Edocs("gateway", "--config", filepath.Join(dir, "gateway.yaml")), port); err != nil {
		return nil, err
	}

	var people []struct{ Link string }
	if err := b.operate(tenant, &people, "person", "add", "Alice", "--role", "regional", "--attr", "region="+ourRegion); err != nil {
		return nil, err
	}
	alice, allow := newBrowser(), url.Values{"decision": {"allow"}}
	if _, err := alice.walk(people[0].Link, url.Values{}); err != nil {
		return nil, err
	}
	through, throughErr := alice.accessToken(address, url.Values{"workspace": {"shop"}}, allow)
	direct, directErr := alice.accessToken(tenant.url, allow)
	if err := errors.Join(throughErr, directErr); err != nil {
		return nil, err
	}

	var lines []line
	for _, revision := range []string{rig.Newest, rig.Common} {
		var trials []trial
		for _, s := range []server{{name: address, key: through, port: port}, {name: tenant.url, key: direct, port: tenant.port}} {
			conn, err := rig.Dial(s.port)
			if err != nil {
				return nil, err
			}
			defer conn.Close()
			conn.Host, s.tool = strings.TrimPrefix(s.name, "http://"), "run_analytics_query"
			client, err := conn.MCP(s.key, revision)
			if err != nil {
				return nil, err
			}
			trials = append(trials, timed(func() error { return s.ask(client, lookUp("sales", salesRows)) }))
		}
		took, err := warmedUp(either(b, 3000, 500), trials...)
		if err != nil {
			return nil, err
		}
		lines = append(lines, line{"The query of row 2 through the gateway, MCP " + revision, seconds, took[0], took[1], "calling the node", atMost(2)})
	}
	worst, err := b.idleTenant()
	return append(lines, worst...), err
}

// idleTenant runs the gateway's own benchmark, whose tenant does no work.
func (b *bench) idleTenant() ([]line, error) {
	printed, err := rig.Output(b.Go("test", "./internal/gateway", "-run", "^$", "-bench", "^BenchmarkCall$/./^10$", "-benchtime", either(b, "2s", "500ms")))
	if err != nil {
		return nil, err
	}
	var lines []line
	result := regexp.MustCompile(`BenchmarkCall/([\d-]+)/.*\s([\d.]+) direct-µs\s+([\d.]+) gateway-µs`)
	for _, m := range result.FindAllStringSubmatch(string(printed), -1) {
		direct, _ := strconv.ParseFloat(m[2], 64)
		through, _ := strconv.ParseFloat(m[3], 64)
		work := "a tool that does nothing, MCP " + m[1]
		lines = append(lines, line{work, seconds, through / 1e6, direct / 1e6, "calling the tenant", atMost(2)})
	}
	if len(lines) == 0 {
		return nil, fmt.Errorf("no results in:\n%s", printed)
	}
	return lines, nil
}
