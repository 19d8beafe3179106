package modbus

import (
	"context"
	"time"

	"reeflexd/ot"
)

// Health reports on the connection to a device.
func (r *Relay) Health(device string) ot.Health {
	d := r.devices[device]
	if d == nil {
		return ot.Health{Problem: "there is no such Modbus device"}
	}
	health := d.upstream.health()
	if !health.Connected {
		return health
	}
	if err := d.Guard.Check(d.upstream.status.Load().peer); err != nil {
		return ot.Health{Problem: err.Error(), Checked: time.Now()}
	}
	if trouble := d.trouble.Load(); trouble != nil {
		health.Problem = (*trouble).Error()
	}
	health.Checked = d.lastChecked()
	return health
}

// note keeps what became of the latest request: nil for an answer.
func (d *device) note(trouble error, now time.Time) {
	if trouble != nil {
		d.trouble.Store(new(trouble))
	} else if d.trouble.Load() != nil {
		d.trouble.Store(nil)
	}
	d.checked.Store(int64(now.Sub(d.upstream.began)))
}

func (d *device) lastChecked() time.Time {
	if since := d.checked.Load(); since != 0 {
		return time.Now().Add(time.Duration(since) - time.Since(d.upstream.began))
	}
	return time.Time{}
}

// poll reads a device that nobody else asks, so that its health stays true.
func (d *device) poll(ctx context.Context, idle time.Duration) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(idle / 4):
		}
		if span, named := d.Poll(); named && time.Since(d.lastChecked()) >= idle && d.Guard.Check(d.upstream.status.Load().peer) == nil {
			_, _ = reader{device: d}.readRun(ctx, ot.Ordinary, run{block: blockOf(span)}) // The upstream notes what came of it.
		}
	}
}
