package repoformat

import (
	"bytes"
	"crypto/ed25519"
	"crypto/sha256"
	"slices"

	"github.com/veraison/go-cose"

	"bobr/lib/builds/object"
)

const payloadType = "application/vnd.bobr.repository-master+cbor"

// Master is a payload whose signature has been checked. Only Verify makes one.
type Master struct {
	*Payload
	Bytes []byte
	Hash  object.Digest // of Bytes
	KeyID object.Digest
}

// KeyID is how a master names the key that signed it.
func KeyID(key ed25519.PublicKey) object.Digest { return sha256.Sum256(key) }

func message(keyID, payload, signature []byte) *cose.Sign1Message {
	return &cose.Sign1Message{
		Headers: cose.Headers{Protected: cose.ProtectedHeader{
			cose.HeaderLabelAlgorithm:   cose.AlgorithmEdDSA,
			cose.HeaderLabelContentType: payloadType,
			cose.HeaderLabelKeyID:       keyID,
		}},
		Payload:   payload,
		Signature: signature,
	}
}

// Sign makes the master of an encoded payload. Equal inputs give equal bytes.
func Sign(payload []byte, key ed25519.PrivateKey) (*Master, error) {
	public := key.Public().(ed25519.PublicKey)
	signer, err := cose.NewSigner(cose.AlgorithmEdDSA, key)
	if err != nil {
		return nil, err
	}
	keyID := KeyID(public)
	signed := message(keyID[:], payload, nil)
	if err := signed.Sign(nil, nil, signer); err != nil {
		return nil, err
	}
	data, err := signed.MarshalCBOR()
	if err != nil {
		return nil, err
	}
	return Verify(data, []ed25519.PublicKey{public})
}

// Verify checks a master's size, structure, key and signature, and only then reads its payload.
func Verify(data []byte, trusted []ed25519.PublicKey) (*Master, error) {
	signed, keyID, err := parseSigned(data)
	if err != nil {
		return nil, err
	}
	at := slices.IndexFunc(trusted, func(key ed25519.PublicKey) bool { return KeyID(key) == keyID })
	if at < 0 {
		return nil, invalid("signed by key %s, which is not a trusted key", keyID)
	}
	verifier, err := cose.NewVerifier(cose.AlgorithmEdDSA, trusted[at])
	if err != nil {
		return nil, err
	}
	if signed.Verify(nil, verifier) != nil {
		return nil, invalid("the signature does not match")
	}
	payload, err := DecodePayload(signed.Payload)
	if err != nil {
		return nil, err
	}
	return &Master{Payload: payload, Bytes: data, Hash: sha256.Sum256(data), KeyID: keyID}, nil
}

func parseSigned(data []byte) (signed *cose.Sign1Message, keyID object.Digest, err error) {
	if len(data) > MaxMaster {
		return nil, keyID, invalid("larger than %d MiB", MaxMaster>>20)
	}
	signed = new(cose.Sign1Message)
	if signed.UnmarshalCBOR(data) != nil {
		return nil, keyID, invalid("not a signed master")
	}
	id, _ := signed.Headers.Protected[cose.HeaderLabelKeyID].([]byte)
	canonical, err := message(id, signed.Payload, signed.Signature).MarshalCBOR()
	if err != nil || len(id) != len(keyID) || !bytes.Equal(canonical, data) {
		return nil, keyID, invalid("its COSE headers are not those of a repository master")
	}
	return signed, object.Digest(id), nil
}
