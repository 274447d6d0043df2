package main

import (
	"errors"
	"fmt"
	"net/url"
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
	gateway, err := b.Gateway(map[string]string{"shop": tenant.url})
	if err != nil {
		return nil, err
	}
	address, port := gateway.URL, gateway.Port

	var people []struct{ Link string }
	if err := b.operate(tenant, &people, "person", "add", "Alice", "--role", "regional", "--attr", "region="+ourRegion); err != nil {
		return nil, err
	}
	alice, allow := rig.NewBrowser(), url.Values{"decision": {"allow"}}
	if err := alice.SignIn(people[0].Link); err != nil {
		return nil, err
	}
	through, throughErr := alice.AccessToken(address, url.Values{"workspace": {"shop"}}, allow)
	direct, directErr := alice.AccessToken(tenant.url, allow)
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
