package aauth

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"crypto/sha512"
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/dunglas/httpsfv"
)

// signatureWindow is how far a signature's "created" may be from now.
const signatureWindow = time.Minute

// A Caller is whoever signed a request. At most one of Agent, Person and Server
// is set; under [SchemeKey] none is.
type Caller struct {
	Key *PublicKey

	Agent  *Token[AgentClaims]
	Person *Presented // a person token or an auth token, for this server
	Server ServerID
	Role   Role // of Server

	// Body is the request's body, which the signature covers.
	Body []byte
	// Session is the session token that came with the request, which the
	// signature covers too. Only the resource that issued it knows its worth.
	Session string
}

// VerifyRequest checks a request's signature, under one of the given schemes.
// A body must be covered by the signature. It is read whole, but only after the
// signature has been checked; bound it first with [http.MaxBytesReader].
//
// The signature must be for the verifier's own host, whatever the Host header
// says, so that a server cannot pass on a request that was made to it.
func (v *Verifier) VerifyRequest(r *http.Request, schemes ...Scheme) (*Caller, error) {
	sig, err := parseSignature(r.Header, schemes)
	if err != nil {
		return nil, err
	}
	required := baseComponents
	if r.ContentLength != 0 {
		required = slices.Concat(baseComponents, bodyComponents)
	}
	session, hasSession := presentedSession(r.Header)
	if hasSession {
		if !isToken68(session) {
			return nil, signatureError(InvalidSignature, "the session token is malformed")
		}
		required = append(slices.Clip(required), "authorization")
	}
	if err := sig.check(required, time.Now()); err != nil {
		return nil, err
	}
	if !slices.Contains(schemes, sig.scheme) {
		e := signatureError(UnsupportedScheme, "this endpoint does not take the scheme %q", sig.scheme)
		e.schemes = schemes
		return nil, e
	}
	caller, err := v.identify(r.Context(), sig)
	if err != nil {
		return nil, err
	}
	urlScheme, authority, _ := strings.Cut(string(v.id), "://")
	base, _, err := signatureBase(r, urlScheme, authority, sig.input)
	if err != nil {
		return nil, err
	}
	if !v.verifies(caller.Key, base, sig.value) {
		return nil, signatureError(InvalidSignature, "the signature is wrong, or is not for %s", v.id)
	}
	caller.Session = session
	// A digest is checked against an empty body too, or the body could be stripped.
	if sig.covers("content-digest") {
		if caller.Body, err = readDigested(r); err != nil {
			return nil, err
		}
	}
	return caller, nil
}

// A signature is one label's part of the three signature headers.
type signature struct {
	input  httpsfv.InnerList
	value  []byte
	scheme Scheme
	key    *httpsfv.Params
}

// parseSignature picks the first signature whose key is in one of the schemes, or else the first that has a key.
func parseSignature(h http.Header, schemes []Scheme) (*signature, error) {
	inputs, errInputs := httpsfv.UnmarshalDictionary(h.Values("Signature-Input"))
	values, errValues := httpsfv.UnmarshalDictionary(h.Values("Signature"))
	keys, errKeys := httpsfv.UnmarshalDictionary(h.Values("Signature-Key"))
	if errors.Join(errInputs, errValues, errKeys) != nil {
		return nil, signatureError(InvalidSignature, "a signature header is malformed")
	}
	var other *signature
	for _, name := range inputs.Names() {
		input, okInput := member[httpsfv.InnerList](inputs, name)
		value, _ := member[httpsfv.Item](values, name)
		key, _ := member[httpsfv.Item](keys, name)
		raw, okValue := value.Value.([]byte)
		scheme, okKey := key.Value.(httpsfv.Token)
		if okInput && okValue && okKey {
			sig := &signature{input, raw, Scheme(scheme), key.Params}
			if slices.Contains(schemes, sig.scheme) {
				return sig, nil
			}
			other = cmp.Or(other, sig)
		}
	}
	switch {
	case other != nil:
		return other, nil
	case len(inputs.Names()) > 0 && len(values.Names()) > 0 && len(keys.Names()) > 0:
		return nil, signatureError(InvalidKey, "Signature-Key has no key under the signature's label")
	}
	return nil, signatureError(InvalidSignature, "the request is not signed")
}

func (s *signature) covers(name string) bool {
	return slices.ContainsFunc(s.input.Items, func(item httpsfv.Item) bool { return item.Value == name })
}

func (s *signature) check(required []string, now time.Time) error {
	for _, name := range required {
		if !s.covers(name) {
			e := signatureError(InvalidInput, "the signature does not cover %s", name)
			e.RequiredInput = required
			return e
		}
	}
	created := param[int64](s.input.Params, "created")
	_, expiring := s.input.Params.Get("expires")
	switch {
	case len(s.input.Items) > 64:
		return signatureError(InvalidSignature, "the signature covers too many components")
	case created < now.Add(-signatureWindow).Unix(), expiring && param[int64](s.input.Params, "expires") < now.Unix():
		return signatureError(InvalidSignature, "the signature is too old; check the clocks")
	case created > now.Add(signatureWindow).Unix():
		return signatureError(ClockSkew, "the signature was made in the future; check the clocks")
	}
	return nil
}

func (v *Verifier) identify(ctx context.Context, sig *signature) (caller *Caller, err error) {
	get := func(name string) string { return param[string](sig.key, name) }
	caller = &Caller{}
	switch raw := get("jwt"); {
	case sig.scheme == SchemeServer:
		caller.Server, caller.Role = ServerID(get("id")), Role(get("dwk"))
		caller.Key, err = v.discovery.Key(ctx, caller.Server, caller.Role, get("kid"))
	case sig.scheme == SchemeKey && get("kid") != "":
		err = signatureError(InvalidKey, "a bare key has no kid")
	case sig.scheme == SchemeKey:
		caller.Key, err = publicJWK{Algorithm: Algorithm(get("alg")), Type: get("kty"), Curve: get("crv"), X: get("x"), Y: get("y")}.parse()
	case v.typeOf(raw) == (*AgentClaims)(nil).TokenType():
		if caller.Agent, err = Verify[AgentClaims](ctx, v, raw); err == nil {
			caller.Key = caller.Agent.Claims.Confirmation.Key
		}
	default:
		if caller.Person, err = v.VerifyPresented(ctx, raw, v.id); err == nil {
			caller.Key = caller.Person.Confirmation.Key
		}
	}
	return caller, err
}

// readDigested reads the body, checks it against Content-Digest (RFC 9530), and
// leaves it to be read again.
func readDigested(r *http.Request) ([]byte, error) {
	var body []byte
	if r.Body != nil {
		var err error
		if body, err = io.ReadAll(r.Body); err != nil {
			if tooLarge, ok := errors.AsType[*http.MaxBytesError](err); ok {
				return nil, Errorf(http.StatusRequestEntityTooLarge, InvalidRequest, "the body is larger than the limit of %d bytes", tooLarge.Limit)
			}
			return nil, Errorf(http.StatusBadRequest, InvalidRequest, "the body was cut short")
		}
	}
	r.Body = io.NopCloser(bytes.NewReader(body))

	if digests, err := httpsfv.UnmarshalDictionary(r.Header.Values("Content-Digest")); err == nil {
		item, ok := member[httpsfv.Item](digests, "sha-256")
		digest := sha256.New()
		if !ok {
			item, _ = member[httpsfv.Item](digests, "sha-512")
			digest = sha512.New()
		}
		digest.Write(body)
		if claimed, _ := item.Value.([]byte); bytes.Equal(claimed, digest.Sum(nil)) {
			return body, nil
		}
	}
	return nil, signatureError(InvalidSignature, "the body does not match Content-Digest")
}
