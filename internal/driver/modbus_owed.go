package driver

import (
	"os"
	"path/filepath"

	"github.com/go-json-experiment/json"

	"reeflexd/internal/disk"
	"reeflexd/ot/modbus"
)

// owedFile tells the next daemon which replies may yet come on an RTU line. It is there only after a stop that left some.
const owedFile = "late-replies.json"

type modbusRelay struct {
	*modbus.Relay
	host *Host
}

func (r modbusRelay) Close() error {
	err := r.Relay.Close()
	if failed := writeOwed(filepath.Join(r.host.StateDir, owedFile), r.Owed()); failed != nil {
		r.host.Log.Warn("replies are still awaited on an RTU line: wait for late_reply before the next start", "problem", failed)
	}
	return err
}

func writeOwed(path string, owed []modbus.Owed) error {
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

func readOwed(host *Host) (owed []modbus.Owed) {
	content, err := os.ReadFile(filepath.Join(host.StateDir, owedFile))
	if err != nil {
		return nil // Usually there is none, and a state_dir that cannot be read is a fault of its own.
	}
	if err := json.Unmarshal(content, &owed); err != nil {
		host.Log.Warn(owedFile+" is damaged, and is ignored", "problem", err)
		return nil
	}
	return owed
}
