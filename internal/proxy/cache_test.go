package proxy_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/edocs-dev/edocs/aauth"
	"github.com/edocs-dev/edocs/aauth/aauthtest"
	"github.com/edocs-dev/edocs/aauth/resource"
	"github.com/edocs-dev/edocs/internal/agentenv"
	"github.com/edocs-dev/edocs/internal/node/nodetest"
	"github.com/edocs-dev/edocs/internal/person"
	"github.com/edocs-dev/edocs/internal/protocol"
	"github.com/edocs-dev/edocs/internal/refusal"
)

// changingAPI starts a resource whose one operation is called v1, v2 and so on.
// At version 0 it cannot be described. It keeps no connection open.
func changingAPI(t *testing.T) (aauth.ServerID, *atomic.Int64) {
	s, version := aauthtest.NewServer(t, "api.localhost"), new(atomic.Int64)
	version.Store(1)
	resource.New(s.Mux, s.ID, s.Key, &resource.Options{Metadata: aauth.Metadata{Vocabularies: map[aauth.Vocabulary]string{aauth.OpenAPI: s.ID.URL("/openapi")}}})
	s.Mux.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) {
		if w.Header().Set("Connection", "close"); version.Load() == 0 {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
		fmt.Fprintf(w, "openapi: 3.0.3\npaths: {/a: {get: {operationId: v%d}}}", version.Load())
	})
	return s.ID, version
}

// knows checks the operations that are listed, and those that the search index finds.
func (h host) knows(operation string) {
	h.t.Helper()
	for _, a := range []args{{}, {"query": operation}} {
		if r := h.do("list_operations", a); r.Total != 1 || !strings.Contains(string(r.Operations), `"`+operation+`"`) {
			h.t.Errorf("got %s, want only %s", r.Operations, operation)
		}
	}
}

func TestADescriptionEndsWithItsFile(t *testing.T) {
	t.Parallel()
	api, version := changingAPI(t)
	cfg := loneAgent(t, api)
	h, other := connect(t, cfg, api, "", nil).added(), connect(t, cfg, api, "", nil)
	version.Store(2)
	h.knows("v1")

	other.added()
	h.knows("v2")
	_, err := h.try("invoke", call("v1", "{}"))
	refused(t, err, refusal.UnknownRef)

	other.do("remove_resource", nil)
	_, err = h.try("invoke", call("v2", "{}"))
	refused(t, err, refusal.UnknownRef)
}

func TestADescriptionIsFetchedAgainAfterAnHour(t *testing.T) {
	t.Parallel()
	api, version := changingAPI(t)
	cfg := loneAgent(t, api)
	h := connect(t, cfg, api, "", nil).added()
	age := func(by time.Duration) {
		t.Helper()
		path := filepath.Join(filepath.Dir(cfg.Env.KeyFile), "resources", aauth.S256([]byte(api))+".json")
		text, err := os.ReadFile(path)
		must(t, err)
		var record map[string]any
		must(t, json.Unmarshal(text, &record))
		record["fetched"] = time.Now().Add(-by)
		text, err = json.Marshal(record)
		must(t, err)
		must(t, agentenv.WritePrivate(path, text))
	}
	version.Store(2)
	age(55 * time.Minute)
	h.knows("v1")
	age(61 * time.Minute)
	h.knows("v2")

	version.Store(0) // an old copy is better than none
	age(61 * time.Minute)
	h.knows("v2")
}

func TestARegistrysListEndsWithAChangeToIt(t *testing.T) {
	s := newScene(t)
	api, _ := changingAPI(t)
	h := connect(t, s.config(person.Browser), api, "", nil)
	listed := func(want bool) {
		t.Helper()
		for range 2 { // the second answer is Not Modified
			if found := h.do("find_resources", nil).Resources; strings.Contains(string(found), string(api)) != want {
				t.Fatalf("the registry lists %s", found)
			}
		}
	}
	listed(false)
	nodetest.Do(t, s.bob.AddResource, person.Resource{RegistryEntry: protocol.RegistryEntry{ID: api}})
	listed(true)
	h.added().do("invoke", call("v1", "{}"))

	// Only the list named its private address, and a registry that is down names nothing.
	s.bob.Stop()
	_, err := h.try("invoke", call("v1", "{}"))
	refused(t, err, refusal.Denied)
	s.bob.Restart()
	h.do("invoke", call("v1", "{}"))

	nodetest.Do(t, s.bob.RemoveResource, string(api))
	_, err = h.try("invoke", call("v1", "{}"))
	refused(t, err, refusal.Denied)
	listed(false)
}
