package sim

import "math"

const (
	ovenRun  = 1 << 3
	ovenLamp = 1 << 4
)

func ovenUnit(o *oven) unit {
	high, low := float32Of(&o.setpoint)
	return unit{
		coils: table[bool]{0: {
			get: func() bool { return o.purging > 0 },
			set: func(on bool) {
				if on {
					o.purge()
				}
			},
		}},
		discretes: table[bool]{0: {get: func() bool { return o.doorOpen }}},
		inputs:    padded(table[uint16]{0: measured(&o.temperature, 0.1)}),
		holdings: padded(table[uint16]{
			0:     stored(ovenRun, func(w uint16) { o.running, o.lamp = w&ovenRun != 0, w&ovenLamp != 0 }),
			100:   int16Of(&o.setpoint, 0.1),
			101:   stored(uint16(o.fan), func(w uint16) { o.fan = float64(w) }),
			110:   int16Of(&o.tripLimit, 1),
			120:   stored(0, nil), // the watchdog
			32968: high,
			32969: low,
		}),
	}
}

// The drive's control and status words follow the ABB Drives profile.
const (
	driveRun    = 0x047F
	driveStop   = 0x047E
	statusReady = 0x0231 // ready to switch on, no coast or emergency stop, under remote control
	statusRuns  = 0x0006
	statusAtRef = 0x0100
	speedScale  = 100.0 / 20000
)

func driveUnit(d *drive) unit {
	return unit{
		inputs: padded(table[uint16]{}),
		holdings: padded(table[uint16]{
			0: stored(driveStop, func(w uint16) { d.running = w&driveRun == driveRun }),
			1: int16Of(&d.reference, speedScale),
			2: stored(0, nil), // the second reference
			3: {get: func() uint16 { return statusWord(d) }},
			4: measured(&d.speed, speedScale),
		}),
	}
}

func statusWord(d *drive) uint16 {
	switch {
	case !d.running:
		return statusReady
	case d.speed != d.reference:
		return statusReady | statusRuns
	}
	return statusReady | statusRuns | statusAtRef
}

// stored is a register that reads as it was written, whatever effect it has.
func stored(word uint16, effect func(uint16)) cell[uint16] {
	return cell[uint16]{
		get: func() uint16 { return word },
		set: func(w uint16) {
			if word = w; effect != nil {
				effect(w)
			}
		},
	}
}

func int16Of(value *float64, scale float64) cell[uint16] {
	return cell[uint16]{
		get: func() uint16 { return uint16(int16(min(max(math.Round(*value/scale), math.MinInt16), math.MaxInt16))) },
		set: func(w uint16) { *value = signed(w) * scale },
	}
}

// float32Of latches the high word, and takes the value with the low word unless it is not a number.
func float32Of(value *float64) (high, low cell[uint16]) {
	bits := func() uint32 { return math.Float32bits(float32(*value)) }
	var latched uint16
	high = cell[uint16]{get: func() uint16 { return uint16(bits() >> 16) }, set: func(w uint16) { latched = w }}
	low = cell[uint16]{
		get: func() uint16 { return uint16(bits()) },
		set: func(w uint16) {
			if f := float64(math.Float32frombits(uint32(latched)<<16 | uint32(w))); !math.IsNaN(f) {
				*value = f
			}
		},
	}
	return high, low
}
