package console

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/sha256"
	"errors"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/go-json-experiment/json"

	"reeflexd/internal/audit"
	"reeflexd/internal/disk"
)

// savePatience is how long a sign-in or a sign-out waits for the disk. Both take effect without it.
const savePatience = time.Second

// A sessionFile keeps the sessions over a restart. Whoever reads it gains nothing, and whoever writes it
// can make no session: it has no secret, and each token is sealed with its session's.
type sessionFile struct {
	path string
	log  *slog.Logger
	// writers has room for one that writes and one that waits, which will write whatever is newest by then.
	writers chan struct{}
	writing sync.Mutex
}

func newSessionFile(dir string, log *slog.Logger) *sessionFile {
	return &sessionFile{path: filepath.Join(dir, "sessions.json"), log: log, writers: make(chan struct{}, 2)}
}

func (f *sessionFile) load() map[string]session {
	open := map[string]session{}
	content, err := os.ReadFile(f.path)
	if err == nil {
		err = json.Unmarshal(content, &open)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		f.log.Warn("everyone must sign in to the console again", "file", f.path, "cause", err)
	}
	if err != nil || open == nil {
		return map[string]session{}
	}
	return open
}

// save returns a channel that is closed once the disk has answered. It stays open if a writer waits already.
func (f *sessionFile) save(newest func() map[string]session) <-chan struct{} {
	done := make(chan struct{})
	select {
	case f.writers <- struct{}{}:
	default:
		return done
	}
	go func() {
		defer close(done)
		f.writing.Lock()
		defer f.writing.Unlock()
		defer func() { <-f.writers }()
		if err := f.replace(audit.Encode(newest())); err != nil {
			// The old file may have a session that has ended. Even a full disk lets it be removed.
			f.log.Warn("after a restart, everyone must sign in to the console again", "cause", errors.Join(err, os.RemoveAll(f.path)))
		}
	}()
	return done
}

func (f *sessionFile) replace(content []byte) error {
	if err := os.MkdirAll(filepath.Dir(f.path), 0o700); err != nil {
		return err
	}
	return disk.Replace(f.path, content)
}

func sealWith(secret string) cipher.AEAD {
	// The prefix sets the key apart from the digest under which the session is kept.
	key := sha256.Sum256([]byte("seal " + secret))
	block, _ := aes.NewCipher(key[:])              // It takes any key of this length.
	seal, _ := cipher.NewGCMWithRandomNonce(block) // It takes any AES block.
	return seal
}
