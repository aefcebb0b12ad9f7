package cache

import (
	"encoding/binary"
	"hash/crc32"
)

// A record is two numbers and a checksum. Indexes and the ledger are made of
// them, so that what a crash leaves half written is never believed.
const recordSize = 8 + 8 + 4

// plainSeed is not zero, so that a run of zeros is no record.
const plainSeed = 0xe1de7001

func appendRecord(data []byte, seed uint32, a, b int64) []byte {
	start := len(data)
	data = binary.LittleEndian.AppendUint64(data, uint64(a))
	data = binary.LittleEndian.AppendUint64(data, uint64(b))
	return binary.LittleEndian.AppendUint32(data, crc32.Update(seed, crc32.IEEETable, data[start:]))
}

// parseRecord reads the record at the start of data.
func parseRecord(data []byte, seed uint32) (a, b int64, ok bool) {
	if len(data) < recordSize || binary.LittleEndian.Uint32(data[16:]) != crc32.Update(seed, crc32.IEEETable, data[:16]) {
		return 0, 0, false
	}
	return int64(binary.LittleEndian.Uint64(data)), int64(binary.LittleEndian.Uint64(data[8:])), true
}
