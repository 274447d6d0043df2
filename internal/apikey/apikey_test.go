package apikey_test

import (
	"encoding/json"
	"errors"
	"maps"
	"strings"
	"testing"

	"github.com/edocs-dev/edocs/internal/apikey"
	"github.com/edocs-dev/edocs/internal/audit"
	"github.com/edocs-dev/edocs/internal/refusal"
	"github.com/edocs-dev/edocs/internal/store"
	"github.com/edocs-dev/edocs/internal/store/storetest"
)

func open(t *testing.T, location string) (*apikey.Keys, *audit.Log, error) {
	t.Helper()
	db := storetest.OpenAt(t, location)
	log, err := audit.Open(t.Context(), db)
	if err != nil {
		t.Fatal(err)
	}
	keys, err := apikey.Open(t.Context(), db, log)
	return keys, log, err
}

func TestAKeyRevokedElsewhereFailsAtOnce(t *testing.T) {
	ctx, location := t.Context(), storetest.Location(t)
	node, log, err := open(t, location)
	cli, _, errAgain := open(t, location)
	if err := errors.Join(err, errAgain); err != nil {
		t.Fatal(err)
	}
	made, secret, err := cli.Add(ctx, "alice", apikey.Key{Role: "regional", Attributes: map[string]string{"region": "emea"}})
	if err != nil {
		t.Fatal(err)
	}
	if got, err := node.Lookup(ctx, secret); err != nil || got.ID != made.ID || got.Role != "regional" || got.Attributes["region"] != "emea" {
		t.Fatalf("got %+v, %v", got, err)
	}
	if _, err := node.Lookup(ctx, made.ID); !errors.Is(err, apikey.ErrUnknown) {
		t.Errorf("an id as a secret: got %v", err)
	}
	for _, which := range []string{made.ID, secret} {
		if _, err := cli.Revoke(ctx, "alice", which); err != nil {
			t.Fatal(err)
		}
	}
	if _, err := node.Lookup(ctx, secret); !errors.Is(err, apikey.ErrUnknown) {
		t.Errorf("after revoking: got %v", err)
	}
	if _, err := cli.Revoke(ctx, "alice", "key_other"); refusal.CodeOf(err) != refusal.UnknownRef {
		t.Errorf("got %v", err)
	}

	listed, _ := node.List(ctx, store.Page{})
	records, _ := log.List(ctx, audit.Filter{Action: "key"})
	shown, _ := json.Marshal([]any{listed, records})
	if len(listed) != 1 || listed[0].Revoked.IsZero() || len(records) != 2 || strings.Contains(string(shown), secret) {
		t.Errorf("got %s", shown)
	}
}

func TestKeysFromTheEnvironment(t *testing.T) {
	location := storetest.Location(t)
	t.Setenv("EDOCS_API_KEYS", "one:admin, two:regional:region=emea;from=09:00,")
	keys, _, err := open(t, location)
	if err != nil {
		t.Fatal(err)
	}
	got, err := keys.Lookup(t.Context(), "two")
	if err != nil || got.Role != "regional" || !maps.Equal(got.Attributes, map[string]string{"region": "emea", "from": "09:00"}) {
		t.Errorf("got %+v, %v", got, err)
	}
	if _, err := keys.Lookup(t.Context(), ""); !errors.Is(err, apikey.ErrUnknown) {
		t.Errorf("no key: got %v", err)
	}
	if _, err := keys.Revoke(t.Context(), "alice", got.ID); refusal.CodeOf(err) != refusal.InvalidArguments {
		t.Errorf("revoking what the environment will bring back: got %v", err)
	}
	for _, value := range []string{"hunter2", "hunter2:", ":hunter2", "a:admin:hunter2", "hunter2:admin,hunter2:analyst"} {
		t.Setenv("EDOCS_API_KEYS", value)
		if _, _, err := open(t, location); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v", value, err)
		}
	}
}
