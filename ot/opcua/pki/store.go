package pki

import (
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/time/rate"

	"reeflexd/internal/disk"
)

const (
	trustedDir  = "trusted"
	rejectedDir = "rejected"
	// Anyone can present a certificate, so the rejected ones of each role are
	// bounded in number, and clients' in how fast they are written.
	maxRejected    = 100
	rejectionBurst = 20
	rejectionEvery = 10 * time.Second
)

// Role is what a certificate is trusted as. A client's cannot stand in for a device's.
type Role string

// Client is the role of every program that connects to the gateway.
const Client Role = "client"

// Device is the role of one device's server.
func Device(name string) Role { return Role("device-" + url.PathEscape(name)) }

// Store is a folder of certificates. Each is a file, looked for afresh at every
// use, so that another process can trust or remove one.
type Store struct {
	dir        string
	mu         sync.Mutex
	rejections *rate.Limiter

	listsMu sync.Mutex
	lists   map[string]readList
}

// Open names a store. Its folders are made when they are first written.
func Open(dir string) *Store {
	return &Store{dir: dir, rejections: rate.NewLimiter(rate.Every(rejectionEvery), rejectionBurst), lists: map[string]readList{}}
}

func (s *Store) path(dir string, role Role, c *Certificate) string {
	return filepath.Join(s.dir, dir, string(role)+"."+c.Fingerprint+".der")
}

// Trusted reports whether this very certificate is trusted in a role.
func (s *Store) Trusted(role Role, c *Certificate) bool {
	kept, err := readCertificate(s.path(trustedDir, role, c))
	return err == nil && kept.Fingerprint == c.Fingerprint
}

// TrustedAs returns the certificates that are trusted in a role, newest first.
func (s *Store) TrustedAs(role Role) (certificates []*Certificate) {
	entries, _ := s.list(trustedDir, string(role)+".") // A list that cannot be read trusts nobody.
	for _, e := range slices.Backward(entries) {
		if e.Role == role {
			certificates = append(certificates, e.Certificate)
		}
	}
	return certificates
}

// Check fails unless a certificate is in date, not revoked, and trusted: by itself, or through an
// authority. Host is where a device was reached. An unknown one is added to the rejected list.
func (s *Store) Check(role Role, c *Certificate, host string) error {
	if err := s.CheckRevoked(c); err != nil {
		return err
	}
	if s.Trusted(role, c) {
		return c.CheckDates(time.Now())
	}
	why := s.vouch(role, c, host)
	if why == nil {
		return nil
	}
	if err := s.reject(role, c); err != nil {
		return fmt.Errorf("certificate %s %w, and was not added to the rejected list: %w", c.Short(), why, err)
	}
	return fmt.Errorf("certificate %s %w: check it in `reeflexd pki list`, then run `reeflexd pki trust %[1]s`", c.Short(), why)
}

func (s *Store) reject(role Role, c *Certificate) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	path := s.path(rejectedDir, role, c)
	if _, err := os.Stat(path); err == nil {
		return nil
	}
	if role == Client && !s.rejections.Allow() {
		return errors.New("too many new certificates are arriving")
	}
	entries, err := s.list(rejectedDir, "")
	entries = slices.DeleteFunc(entries, func(e Entry) bool { return e.Role != role })
	for _, oldest := range entries[:max(len(entries)+1-maxRejected, 0)] {
		err = errors.Join(err, os.Remove(oldest.Path))
	}
	return errors.Join(err, s.writeFile(path, c.Raw, 0o644))
}

// Trust trusts a certificate in a role, takes it off the rejected list, and returns its file.
func (s *Store) Trust(role Role, c *Certificate) (string, error) {
	path := s.path(trustedDir, role, c)
	if err := s.writeFile(path, c.Raw, 0o644); err != nil {
		return "", err
	}
	if err := os.Remove(s.path(rejectedDir, role, c)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	return path, nil
}

// Entry is a certificate in the store.
type Entry struct {
	*Certificate
	Role    Role
	Trusted bool
	Since   time.Time
	Path    string
	// Owner is the uid that owns the file.
	Owner uint32
}

// List returns the trusted certificates, then the rejected ones, each oldest first.
func (s *Store) List() ([]Entry, error) {
	trusted, err := s.ListTrusted()
	if err != nil {
		return nil, err
	}
	rejected, err := s.list(rejectedDir, "")
	return append(trusted, rejected...), err
}

// ListTrusted returns the trusted certificates, oldest first.
func (s *Store) ListTrusted() ([]Entry, error) { return s.list(trustedDir, "") }

// list reads the files whose names have a prefix. It leaves out those that the store did not name, since they have no effect.
func (s *Store) list(dir, prefix string) ([]Entry, error) {
	files, err := os.ReadDir(filepath.Join(s.dir, dir))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var entries []Entry
	for _, file := range files {
		if !strings.HasPrefix(file.Name(), prefix) {
			continue
		}
		path := filepath.Join(s.dir, dir, file.Name())
		c, err := readCertificate(path)
		info, statErr := file.Info()
		if err != nil || statErr != nil {
			continue
		}
		if role, ok := strings.CutSuffix(file.Name(), "."+c.Fingerprint+".der"); ok {
			entries = append(entries, Entry{c, Role(role), dir == trustedDir, info.ModTime(), path, info.Sys().(*syscall.Stat_t).Uid})
		}
	}
	slices.SortStableFunc(entries, func(a, b Entry) int { return a.Since.Compare(b.Since) })
	return entries, nil
}

func readCertificate(path string) (*Certificate, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	c, err := ParseFile(content)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return c, nil
}

// writeFile leaves either the whole file or none, even if the power fails.
func (s *Store) writeFile(path string, content []byte, mode fs.FileMode) error {
	dir := filepath.Dir(path)
	// A command may run before the daemon has made the folder above, which others must not list.
	if err := errors.Join(os.MkdirAll(filepath.Dir(s.dir), 0o711), os.MkdirAll(dir, 0o755)); err != nil {
		return err
	}
	file, err := os.CreateTemp(dir, ".new-*")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	_, err = file.Write(content)
	if err := errors.Join(err, s.handOver(s.dir, dir, file.Name()), file.Chmod(mode), file.Sync(), file.Close()); err != nil {
		return err
	}
	return disk.Move(file.Name(), path)
}

// handOver keeps a command that root runs from leaving files which the daemon, the owner of the folder above, cannot use.
func (s *Store) handOver(paths ...string) error {
	if os.Geteuid() != 0 {
		return nil
	}
	var above syscall.Stat_t
	err := syscall.Stat(filepath.Dir(s.dir), &above)
	for _, path := range paths {
		if err == nil {
			err = os.Lchown(path, int(above.Uid), int(above.Gid))
		}
	}
	return err
}
