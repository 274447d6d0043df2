package aauth

import (
	"strconv"
	"testing"
	"testing/synctest"
	"time"
)

func TestACachedTokenEndsWithItsIssuersKey(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, Ed25519)
		v, token := NewVerifier(api, w.Discovery(), nil), w.agentToken(newKey(t, Ed25519))
		_, err := Verify[AgentClaims](t.Context(), v, token)
		wantCode(t, err, "")

		w.keys = NewKeySet(newKey(t, Ed25519).Public())
		time.Sleep(refreshAfter + time.Second)
		_, err = Verify[AgentClaims](t.Context(), v, token)
		wantCode(t, err, UnknownKey)
	})
}

func TestOnlyWhatWasSignedIsKnownAsOwn(t *testing.T) {
	w := newWorld(t, Ed25519)
	v := NewVerifier(api, w.Discovery(), &VerifierOptions{Own: func() *Key { return w.key }})
	message := []byte("message")
	signature, err := w.key.sign(message)
	if err != nil || !w.key.made.has(message, signature) || !v.verifies(w.key.Public(), message, signature) {
		t.Fatalf("its own signature is not known: %v", err)
	}
	if v.verifies(newKey(t, Ed25519).Public(), message, signature) {
		t.Error("it passed as another key's")
	}
	if v.verifies(w.key.Public(), message, append([]byte{signature[0] + 1}, signature[1:]...)) || v.verifies(w.key.Public(), message, nil) {
		t.Error("another signature passed")
	}
	for i := range 2000 { // some fall in the same place
		if other := []byte(strconv.Itoa(i)); v.verifies(w.key.Public(), other, signature) {
			t.Fatalf("it passed for the message %s", other)
		}
	}
}

func TestTokensForOneCallAreNotKept(t *testing.T) {
	w, key := newWorld(t, Ed25519), newKey(t, Ed25519)
	for lifetime, want := range map[time.Duration]bool{time.Minute: false, time.Hour: true} {
		token, _ := w.issuer(PersonServer).Issue(&AuthClaims{OnBehalf: onBehalf(key), PersonServer: home, Scope: "read"}, time.Now().Add(lifetime))
		_, err := Verify[AuthClaims](t.Context(), w.Verifier, token)
		if wantCode(t, err, ""); w.tokens.Contains(token) != want {
			t.Errorf("a token for %s: kept is %v", lifetime, !want)
		}
	}
}
