package pki

import (
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"reeflexd/ot"
)

const revocationsDir = "crl"

var deltaIndicator, issuingPoint = asn1.ObjectIdentifier{2, 5, 29, 27}, asn1.ObjectIdentifier{2, 5, 29, 28}

// narrowsScope reports whether an extension makes a list one of only authorities, only some reasons
// or only attributes (RFC 5280, 5.2.5). In place of the full list, it would bring the others back.
func narrowsScope(e pkix.Extension) bool {
	const onlyAuthorities, onlySomeReasons, onlyAttributes = 2, 3, 5
	var fields []asn1.RawValue
	if !e.Id.Equal(issuingPoint) {
		return false
	}
	_, err := asn1.Unmarshal(e.Value, &fields)
	return err != nil || slices.ContainsFunc(fields, func(f asn1.RawValue) bool {
		return f.Tag == onlySomeReasons || (f.Tag == onlyAuthorities || f.Tag == onlyAttributes) && !slices.Equal(f.Bytes, []byte{0})
	})
}

// RevocationList is an authority's list of the certificates that it has withdrawn (RFC 5280, 5).
type RevocationList struct {
	// Issued is when it was made, and Due when the next should be there.
	Issued, Due time.Time
	// Fingerprint is the SHA-256 of its DER. Owner is the uid that owns its file, for a list from the store.
	Fingerprint string
	Owner       uint32

	raw     []byte
	signed  *pkix.CertificateList //nolint:staticcheck // Its successor refuses version 1, which openssl writes by default.
	serials map[string]bool
}

// ParseRevocationList reads a list in PEM or DER.
func ParseRevocationList(content []byte) (*RevocationList, error) {
	for block, rest := pem.Decode(withoutBOM(content)); block != nil; block, rest = pem.Decode(rest) {
		if block.Type == "X509 CRL" {
			content = block.Bytes
			break
		}
	}
	signed, err := x509.ParseDERCRL(content) //nolint:staticcheck // as above
	if err != nil {
		return nil, errors.New("it is not a certificate revocation list, in PEM or DER")
	}
	body := signed.TBSCertList
	if slices.ContainsFunc(body.Extensions, func(e pkix.Extension) bool { return e.Id.Equal(deltaIndicator) }) {
		return nil, errors.New("it is a delta list, which has only the latest changes: give the full one")
	}
	if slices.ContainsFunc(body.Extensions, narrowsScope) {
		return nil, errors.New("it lists only some kinds of revocation, such as those of authorities: give the full one")
	}
	list := &RevocationList{Issued: body.ThisUpdate, Due: body.NextUpdate, Fingerprint: ot.Fingerprint(content), raw: content, signed: signed, serials: map[string]bool{}}
	for _, entry := range body.RevokedCertificates {
		list.serials[entry.SerialNumber.String()] = true
	}
	return list, nil
}

// Len counts the revoked certificates.
func (l *RevocationList) Len() int { return len(l.serials) }

func (l *RevocationList) isFrom(authority *Certificate) bool {
	return authority.CheckCRLSignature(l.signed) == nil //nolint:staticcheck // as above
}

func (s *Store) listPath(authority *Certificate) string {
	return filepath.Join(s.dir, revocationsDir, authority.Fingerprint+".crl")
}

// Revoke puts a new list in force, and returns the authority that signed it.
func (s *Store) Revoke(list *RevocationList) (signer Entry, err error) {
	err = errors.New("no trusted authority has signed it")
	for _, authority := range s.authorities() {
		if list.isFrom(authority.Certificate) {
			if signer, err = authority, s.keepList(authority.Certificate, list); err != nil {
				break
			}
		}
	}
	return signer, err
}

func (s *Store) keepList(authority *Certificate, list *RevocationList) error {
	if kept, err := s.RevocationsOf(authority); err == nil && kept.Issued.After(list.Issued) {
		return fmt.Errorf("the revocation list is of %s, and the one in force is of %s", list.Issued.Format(time.RFC3339), kept.Issued.Format(time.RFC3339))
	}
	return s.writeFile(s.listPath(authority), list.raw, 0o644)
}

// readList is a list as it was last read. Each open connection is checked twice a second, and a list may be long.
type readList struct {
	*RevocationList
	file fs.FileInfo
}

// RevocationsOf returns an authority's list.
func (s *Store) RevocationsOf(authority *Certificate) (*RevocationList, error) {
	path := s.listPath(authority)
	file, err := os.Stat(path)
	if err != nil {
		return nil, errors.New("its revocation list is missing")
	}
	s.listsMu.Lock()
	defer s.listsMu.Unlock()
	if last, ok := s.lists[path]; ok && os.SameFile(last.file, file) && last.file.ModTime().Equal(file.ModTime()) && last.file.Size() == file.Size() {
		return last.RevocationList, nil
	}
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	list, err := ParseRevocationList(content)
	if err != nil || !list.isFrom(authority) {
		return nil, errors.New("its revocation list is damaged, or is another's")
	}
	list.Owner, s.lists[path] = file.Sys().(*syscall.Stat_t).Uid, readList{list, file}
	return list, nil
}

func (s *Store) revokes(authority Entry, c *Certificate) bool {
	list, err := s.RevocationsOf(authority.Certificate)
	return err == nil && list.serials[c.SerialNumber.String()]
}
