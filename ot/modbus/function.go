package modbus

import "reeflexd/ot"

// Function codes.
const (
	readCoils           = 1
	readDiscretes       = 2
	readHoldings        = 3
	readInputs          = 4
	writeCoil           = 5
	writeRegister       = 6
	readExceptionStatus = 7
	getEventCounter     = 11
	getEventLog         = 12
	writeCoils          = 15
	writeRegisters      = 16
	reportServerID      = 17
	readFileRecord      = 20
	maskWrite           = 22
	readWrite           = 23
	readFIFO            = 24
	encapsulated        = 43

	// deviceIdentification is the one type of encapsulated request that only reads.
	deviceIdentification = 14
	// exceptionFlag marks the function code of a reply that is an exception.
	exceptionFlag = 0x80
)

// The most cells that one request may carry.
const (
	maxReadBits           = 2000
	maxReadRegisters      = 125
	maxWriteBits          = 1968
	maxWriteRegisters     = 123
	maxReadWriteRegisters = 121
	tableSize             = 1 << 16
)

// tables has the area that each of the four plain read functions reads.
var tables = [...]ot.Area{readCoils: ot.Coil, readDiscretes: ot.Discrete, readHoldings: ot.Holding, readInputs: ot.Input}

func holdsBits(area ot.Area) bool { return area == ot.Coil || area == ot.Discrete }

func maxRead(area ot.Area) int {
	if holdsBits(area) {
		return maxReadBits
	}
	return maxReadRegisters
}

// block is a run of cells in one table. The zero block has none.
type block struct {
	area         ot.Area
	first, count int
}

// blockAt reads an address and a quantity.
func blockAt(area ot.Area, b []byte) block {
	return block{area, int(word(b, 0)), int(word(b, 2))}
}

func (b block) end() int { return b.first + b.count }

func (b block) overlaps(other block) bool {
	return b.area == other.area && b.first < other.end() && other.first < b.end()
}

func (b block) contains(other block) bool {
	return b.area == other.area && b.first <= other.first && other.end() <= b.end()
}

// size is the number of bytes that the block's values take on the wire.
func (b block) size() int {
	if holdsBits(b.area) {
		return (b.count + 7) / 8
	}
	return 2 * b.count
}

// value decodes the block's cell i from its values on the wire.
func (b block) value(data []byte, i int) ot.Value {
	if holdsBits(b.area) {
		return ot.Bit(data[i/8]>>(i%8)&1 == 1)
	}
	return ot.Word(word(data, 2*i))
}
