//go:build unix && faults

package faults

import (
	"crypto"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"math/big"
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"
)

// authority issues certificates and tokens, and keeps its PEM files in a folder.
type authority struct {
	t    *testing.T
	dir  string
	key  *rsa.PrivateKey
	cert *x509.Certificate
}

// newAuthority writes ca.pem, signing.pem, and the .pem and .key of "server" and "client".
func newAuthority(t *testing.T) *authority {
	a := &authority{t: t, dir: t.TempDir()}
	a.cert, a.key = a.issue("ca", &x509.Certificate{IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign})
	a.issue("server", &x509.Certificate{IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth}})
	a.issue("client", &x509.Certificate{ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth}})
	public, err := x509.MarshalPKIXPublicKey(&a.key.PublicKey)
	must(t, err)
	a.write("signing.pem", "PUBLIC KEY", public)
	return a
}

func (a *authority) path(name string) string { return filepath.Join(a.dir, name) }

func (a *authority) write(name, kind string, der []byte) {
	must(a.t, os.WriteFile(a.path(name), pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}), 0o600))
}

func (a *authority) issue(name string, cert *x509.Certificate) (*x509.Certificate, *rsa.PrivateKey) {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	must(a.t, err)
	cert.SerialNumber, cert.Subject = big.NewInt(time.Now().UnixNano()), pkix.Name{CommonName: name}
	cert.NotBefore, cert.NotAfter = time.Now().Add(-time.Hour), time.Now().Add(time.Hour)
	parent, signer := a.cert, a.key
	if parent == nil {
		parent, signer = cert, key
	}
	der, err := x509.CreateCertificate(rand.Reader, cert, parent, &key.PublicKey, signer)
	must(a.t, err)
	a.write(name+".pem", "CERTIFICATE", der)
	a.write(name+".key", "RSA PRIVATE KEY", x509.MarshalPKCS1PrivateKey(key))
	return cert, key
}

// token returns a JWT with the management tag and every permission.
func (a *authority) token(lifetime time.Duration) string {
	encode := func(part object) string {
		data, err := json.Marshal(part)
		must(a.t, err)
		return base64.RawURLEncoding.EncodeToString(data)
	}
	text := encode(object{"alg": "RS256", "typ": "JWT", "kid": "test"}) + "." + encode(object{
		"sub": "pipeline", "aud": []string{"rabbitmq"}, "exp": time.Now().Add(lifetime).Unix(),
		"scope": []string{"rabbitmq.tag:management", "rabbitmq.configure:*/*", "rabbitmq.write:*/*/*", "rabbitmq.read:*/*/*"},
	})
	digest := sha256.Sum256([]byte(text))
	signature, err := rsa.SignPKCS1v15(rand.Reader, a.key, crypto.SHA256, digest[:])
	must(a.t, err)
	return text + "." + base64.RawURLEncoding.EncodeToString(signature)
}
