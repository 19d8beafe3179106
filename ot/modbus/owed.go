package modbus

import (
	"os"
	"time"

	"github.com/go-json-experiment/json"

	"reeflexd/internal/disk"
)

// Owed is a request on an RTU line whose reply may yet come. The next relay must know it, or would take that reply for another's.
type Owed struct {
	Upstream string    `json:"upstream"`
	Unit     uint8     `json:"unit"`
	Request  []byte    `json:"request"`
	Until    time.Time `json:"until"`
}

// ReadOwed returns what SaveOwed has left, if anything.
func ReadOwed(path string) (owed []Owed, err error) {
	content, err := os.ReadFile(path)
	if os.IsNotExist(err) {
		return nil, nil
	} else if err == nil {
		err = json.Unmarshal(content, &owed)
	}
	return owed, err
}

// SaveOwed is called after Close, so that the requests that were under way count too. With none, it leaves no file.
func (r *Relay) SaveOwed(path string) error {
	owed := r.owed()
	if len(owed) == 0 {
		_ = os.Remove(path) // Whatever it lists has come or lapsed.
		return nil
	}
	content, err := json.Marshal(owed)
	if err != nil {
		return err
	}
	return disk.Replace(path, content)
}

func (r *Relay) owed() (owed []Owed) {
	for _, u := range r.upstreams {
		if b := u.bus; b != nil {
			b.mu.Lock()
			b.expireOwed(time.Now())
			for _, q := range b.owed {
				owed = append(owed, Owed{u.address, q.unit, q.pdu, q.lapses})
			}
			b.mu.Unlock()
		}
	}
	return owed
}

// awaitOwed is called before the line is opened. A clock that was set back does not make the wait longer than any other.
func (d *device) awaitOwed(now time.Time) {
	b := d.upstream.bus
	for _, o := range d.Owed {
		left := min(o.Until.Sub(now), d.Timeout+d.LateReply)
		if b == nil || o.Upstream != d.Upstream || o.Unit != d.UpstreamUnit || left <= 0 || len(o.Request) == 0 {
			continue
		}
		if _, flaw := parseRequest(o.Request); flaw == nil {
			b.owed = append(b.owed, &question{frame: frame{noID, o.Unit, o.Request}, lapses: now.Add(left)})
			b.doubted[o.Unit] = true
		}
	}
}
