package aauth

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"

	"github.com/lestrrat-go/jwx/v3/jwk"
	"github.com/lestrrat-go/jwx/v3/jws/jwsbb"
)

// An Algorithm is a fully specified JOSE signature algorithm. AAuth forbids
// the polymorphic "EdDSA".
type Algorithm string

// The algorithms that this package signs and verifies with.
const (
	Ed25519 Algorithm = "Ed25519"
	ES256   Algorithm = "ES256"
)

var b64 = base64.RawURLEncoding.Strict()

// S256 returns the SHA-256 digest of data, in the form that AAuth writes
// digests: base64url with no padding.
func S256(data []byte) string {
	sum := sha256.Sum256(data)
	return b64.EncodeToString(sum[:])
}

// publicJWK has RFC 7638's members first and in its order, so that without the
// other two it encodes as the input of a thumbprint.
type publicJWK struct {
	Curve     string    `json:"crv"`
	Type      string    `json:"kty"`
	X         string    `json:"x"`
	Y         string    `json:"y,omitempty"`
	Algorithm Algorithm `json:"alg,omitempty"`
	ID        string    `json:"kid,omitempty"`
}

// A PublicKey verifies signatures. In JSON it is a JWK, whose "alg" must be
// present and agree with its type and curve.
type PublicKey struct {
	jwk        publicJWK
	key        crypto.PublicKey
	thumbprint string
}

// NewPublicKey wraps an Ed25519 or ECDSA P-256 key.
func NewPublicKey(key crypto.PublicKey) (*PublicKey, error) {
	switch key := key.(type) {
	case ed25519.PublicKey:
		return publicJWK{Algorithm: Ed25519, Type: "OKP", Curve: "Ed25519", X: b64.EncodeToString(key)}.parse()
	case *ecdsa.PublicKey:
		if point, err := key.Bytes(); err == nil && key.Curve == elliptic.P256() {
			return publicJWK{Algorithm: ES256, Type: "EC", Curve: "P-256", X: b64.EncodeToString(point[1:33]), Y: b64.EncodeToString(point[33:])}.parse()
		}
	}
	return nil, signatureError(UnsupportedAlgorithm, "the key is neither Ed25519 nor ECDSA on P-256")
}

func (j publicJWK) parse() (*PublicKey, error) {
	k := &PublicKey{jwk: j}
	x, errX := b64.DecodeString(j.X)
	y, errY := b64.DecodeString(j.Y)
	switch {
	case j.Algorithm != Ed25519 && j.Algorithm != ES256:
		return nil, signatureError(UnsupportedAlgorithm, "the key's alg is %q, not Ed25519 or ES256", j.Algorithm)
	case errX != nil || errY != nil || len(x) != 32:
		return nil, signatureError(InvalidKey, "the key's coordinates are malformed")
	case j.Algorithm == Ed25519 && j.Type == "OKP" && j.Curve == "Ed25519" && len(y) == 0:
		k.key = ed25519.PublicKey(x)
	case j.Algorithm == ES256 && j.Type == "EC" && j.Curve == "P-256":
		var err error
		if k.key, err = ecdsa.ParseUncompressedPublicKey(elliptic.P256(), append(append([]byte{4}, x...), y...)); err != nil {
			return nil, signatureError(InvalidKey, "the key is not a point on P-256")
		}
	default:
		return nil, signatureError(InvalidKey, "the key's kty or crv disagrees with its alg")
	}
	members, err := json.Marshal(publicJWK{Curve: j.Curve, Type: j.Type, X: j.X, Y: j.Y})
	k.thumbprint = S256(members)
	return k, err
}

// Algorithm returns the one algorithm that the key is used with.
func (k *PublicKey) Algorithm() Algorithm { return k.jwk.Algorithm }

// Thumbprint returns the key's RFC 7638 thumbprint.
func (k *PublicKey) Thumbprint() string { return k.thumbprint }

// MarshalJSON writes a JWK.
func (k *PublicKey) MarshalJSON() ([]byte, error) { return json.Marshal(k.jwk) }

// UnmarshalJSON reads a JWK.
func (k *PublicKey) UnmarshalJSON(data []byte) error {
	var j publicJWK
	if err := json.Unmarshal(data, &j); err != nil {
		return signatureError(InvalidKey, "the key is not a JWK")
	}
	parsed, err := j.parse()
	if err == nil {
		*k = *parsed
	}
	return err
}

func (k *PublicKey) verifies(message, signature []byte) bool {
	return jwsbb.Verify(k.key, string(k.Algorithm()), message, signature) == nil
}

// A Key signs. Its key id, in tokens and key sets, is its thumbprint.
type Key struct {
	signer crypto.Signer
	public *PublicKey
	made   *recent
}

// NewKey wraps an Ed25519 or ECDSA P-256 signer, whose private half may be in
// hardware.
func NewKey(signer crypto.Signer) (*Key, error) {
	public, err := NewPublicKey(signer.Public())
	if err != nil {
		return nil, err
	}
	return &Key{signer, public, &recent{}}, nil
}

// GenerateKey makes a new key.
func GenerateKey(alg Algorithm) (*Key, error) {
	var signer crypto.Signer
	var err error
	switch alg {
	case Ed25519:
		_, signer, err = ed25519.GenerateKey(rand.Reader)
	case ES256:
		signer, err = ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	default:
		err = fmt.Errorf("cannot make a key for %q", alg)
	}
	if err != nil {
		return nil, err
	}
	return NewKey(signer)
}

// ParseKey reads a private JWK.
func ParseKey(data []byte) (*Key, error) {
	var public PublicKey
	if err := json.Unmarshal(data, &public); err != nil {
		return nil, err
	}
	var raw any
	if err := jwk.ParseRawKey(data, &raw); err != nil {
		return nil, err
	}
	signer, ok := raw.(crypto.Signer)
	if !ok {
		return nil, signatureError(InvalidKey, "the JWK has no private half")
	}
	return NewKey(signer)
}

// PrivateJWK returns the key as [ParseKey] reads it. It fails for a signer
// that does not give up its private half.
func (k *Key) PrivateJWK() ([]byte, error) {
	j, err := jwk.Import(k.signer)
	if err != nil {
		return nil, err
	}
	if err := j.Set(jwk.AlgorithmKey, string(k.public.Algorithm())); err != nil {
		return nil, err
	}
	return json.Marshal(j)
}

// Public returns the key's public half.
func (k *Key) Public() *PublicKey { return k.public }

func (k *Key) sign(message []byte) ([]byte, error) {
	signature, err := jwsbb.Sign(k.signer, string(k.public.Algorithm()), message, rand.Reader)
	if err == nil {
		k.made.add(message, signature)
	}
	return signature, err
}

// A KeySet is a JWKS. Reading one skips the keys that this package cannot use,
// as the protocol requires.
type KeySet map[string]*PublicKey

// NewKeySet lists keys under their thumbprints.
func NewKeySet(keys ...*PublicKey) KeySet {
	set := KeySet{}
	for _, k := range keys {
		set[k.thumbprint] = k
	}
	return set
}

type jwks[K any] struct {
	Keys []K `json:"keys"`
}

// MarshalJSON writes a JWKS.
func (s KeySet) MarshalJSON() ([]byte, error) {
	doc := jwks[publicJWK]{Keys: []publicJWK{}}
	for id, k := range s {
		j := k.jwk
		j.ID = id
		doc.Keys = append(doc.Keys, j)
	}
	return json.Marshal(doc)
}

// UnmarshalJSON reads a JWKS.
func (s *KeySet) UnmarshalJSON(data []byte) error {
	var doc jwks[json.RawMessage]
	if err := json.Unmarshal(data, &doc); err != nil {
		return err
	}
	*s = KeySet{}
	for _, raw := range doc.Keys {
		if k := new(PublicKey); json.Unmarshal(raw, k) == nil {
			(*s)[k.jwk.ID] = k
		}
	}
	return nil
}
