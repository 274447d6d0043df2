package aauth

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"time"
)

// A Token is a JWT whose signature, issuer and lifetime were verified. Tokens
// are shared through a cache, so their claims must not be changed.
type Token[C any] struct {
	Claims C
	Raw    string

	keyID  string
	signer string // the thumbprint of the key that keyID named
}

// claimsOf is satisfied by *C if that is a kind of claims.
type claimsOf[C any] interface {
	*C
	Claims
}

type jwtHeader struct {
	Algorithm Algorithm       `json:"alg"`
	Type      string          `json:"typ"`
	KeyID     string          `json:"kid"`
	Critical  json.RawMessage `json:"crit,omitempty"`
}

// maxToken bounds the work that an unauthenticated caller can ask for.
const maxToken = 64 << 10

func encodeJWT(key *Key, claims Claims) (string, error) {
	header, err := json.Marshal(jwtHeader{Algorithm: key.public.Algorithm(), Type: claims.TokenType(), KeyID: key.public.thumbprint})
	if err != nil {
		return "", err
	}
	payload, err := json.Marshal(claims)
	if err != nil {
		return "", err
	}
	jwt := b64.AppendEncode(append(b64.AppendEncode(nil, header), '.'), payload)
	signature, err := key.sign(jwt)
	return string(b64.AppendEncode(append(jwt, '.'), signature)), err
}

// decodePart decodes a JWT's header (0) or payload (1).
func decodePart(raw string, part int, into any) error {
	if len(raw) > maxToken || strings.Count(raw, ".") != 2 {
		return signatureError(InvalidJWT, "the token is not a JWT")
	}
	data, err := b64.DecodeString(strings.Split(raw, ".")[part])
	if err == nil {
		err = json.Unmarshal(data, into)
	}
	if _, badKey := errors.AsType[*Error](err); err != nil && !badKey {
		return signatureError(InvalidJWT, "the token is malformed")
	}
	return err
}

// Peek decodes a token's claims and verifies nothing.
func Peek[C any](raw string) (claims C, err error) {
	err = decodePart(raw, 1, &claims)
	return claims, err
}

// Verify checks what holds for a token whoever receives it: its type, its
// issuer's trust and signature, its lifetime, and [Claims.Validate]. The
// receiver still checks the audience.
func Verify[C any, P claimsOf[C]](ctx context.Context, v *Verifier, raw string) (*Token[C], error) {
	cached, _ := v.tokens.Get(raw)
	token, known := cached.token.(*Token[C])
	var header jwtHeader
	if !known {
		token = &Token[C]{Raw: raw}
		if err := decodeJWT(raw, &header, P(&token.Claims)); err != nil {
			return nil, err
		}
		token.keyID = header.KeyID
	}

	// The cache spares only the arithmetic. Trust, the issuer's keys, the time
	// and revocation are looked at on every use.
	claims := P(&token.Claims)
	common := claims.Base()
	key, err := v.discovery.Key(ctx, common.Issuer, common.Role, token.keyID)
	if err != nil {
		return nil, err
	}
	if !known {
		dot := strings.LastIndexByte(raw, '.')
		signature, err := b64.DecodeString(raw[dot+1:])
		if err != nil || header.Algorithm != key.Algorithm() || !v.verifies(key, []byte(raw[:dot]), signature) {
			return nil, signatureError(InvalidJWT, "the token's signature is wrong")
		}
		token.signer = key.thumbprint
		if isPresentedAgain(claims) {
			v.tokens.Add(raw, verified{header.Type, token})
		}
	}
	switch now := time.Now(); {
	case token.signer != key.thumbprint:
		return nil, signatureError(InvalidJWT, "the token's key was replaced")
	case !now.Before(common.Expiry()):
		return nil, signatureError(ExpiredJWT, "the token has expired")
	case common.IssuedAt > now.Add(signatureWindow).Unix():
		return nil, signatureError(ClockSkew, "the token was issued in the future")
	}
	if v.revoked != nil {
		if revoked, err := v.revoked(ctx, claims); err != nil {
			return nil, err
		} else if revoked {
			return nil, signatureError(RevokedJWT, "the token was revoked")
		}
	}
	return token, nil
}

// isPresentedAgain tells an agent's credentials from the tokens that serve one
// call, which would only push them out of the cache.
func isPresentedAgain(claims Claims) bool {
	switch claims.(type) {
	case *AgentClaims, *PersonClaims, *AuthClaims:
		return claims.Base().ExpiresAt-claims.Base().IssuedAt > 60
	}
	return false
}

func decodeJWT(raw string, header *jwtHeader, claims Claims) error {
	if err := decodePart(raw, 0, header); err != nil {
		return err
	}
	switch {
	case header.Algorithm != Ed25519 && header.Algorithm != ES256:
		return signatureError(InvalidJWT, "the token's alg is %q, not Ed25519 or ES256", header.Algorithm)
	case header.Type != claims.TokenType():
		return signatureError(InvalidJWT, "the token's typ is %q, want %q", header.Type, claims.TokenType())
	case header.Critical != nil:
		return signatureError(InvalidJWT, "the token has a critical extension")
	}
	if err := decodePart(raw, 1, claims); err != nil {
		return err
	}
	if c := claims.Base(); c.ID == "" || c.IssuedAt <= 0 || c.ExpiresAt <= 0 {
		return signatureError(InvalidJWT, "the token lacks jti, iat or exp")
	}
	if err := errors.Join(claims.Base().Issuer.Validate(), claims.Validate()); err != nil {
		return signatureError(InvalidJWT, "%v", err)
	}
	return nil
}
