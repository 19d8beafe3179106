package driver

import (
	"path/filepath"

	"reeflexd/ot/modbus"
)

// owedFile tells the next daemon which replies may yet come on an RTU line.
const owedFile = "late-replies.json"

type modbusRelay struct {
	*modbus.Relay
	host *Host
}

func (r modbusRelay) Close() error {
	err := r.Relay.Close()
	if failed := r.SaveOwed(filepath.Join(r.host.StateDir, owedFile)); failed != nil {
		r.host.Log.Warn("replies are still awaited on an RTU line: wait for late_reply before the next start", "problem", failed)
	}
	return err
}

func readOwed(host *Host) []modbus.Owed {
	owed, err := modbus.ReadOwed(filepath.Join(host.StateDir, owedFile))
	if err != nil {
		host.Log.Warn(owedFile+" cannot be read, so a late reply on an RTU line is not expected", "problem", err)
	}
	return owed
}
