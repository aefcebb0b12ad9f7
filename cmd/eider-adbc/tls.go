//go:build !driverlib

package main

import (
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"slices"
)

// Go keeps the running goroutine in a thread-local variable of the static kind. To load a library that has one, the C library
// must fit all of that library's thread-local data into a reserve of under 2 kB, and DuckDB's takes 128 kB.
// So Go's variable is moved to a tiny library of its own, which must lie beside the driver.

const (
	companion       = "libeider_tls.so"
	companionSource = "__thread void *eiderGoroutine[2];"
	// companionUse makes the linker refer to that variable, in the way that it refers to Go's.
	companionUse = `//go:build driverlib

extern __thread void *eiderGoroutine[2] __attribute__((tls_model("initial-exec")));
void *eiderUseGoroutine(void) { return eiderGoroutine; }
`
)

var staticTLS = map[elf.Machine]uint32{elf.EM_X86_64: uint32(elf.R_X86_64_TPOFF64), elf.EM_AARCH64: uint32(elf.R_AARCH64_TLS_TPREL64)}

// moveGoroutineVariable makes the relocation that finds Go's variable find the companion's.
func moveGoroutineVariable(library string) (err error) {
	file, err := os.OpenFile(library, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	parsed, err := elf.NewFile(file)
	if err != nil {
		return err
	}
	section, kind := parsed.Section(".rela.dyn"), staticTLS[parsed.Machine]
	if section == nil || kind == 0 {
		return fmt.Errorf("the driver cannot be built for %v", parsed.Machine)
	}
	all := make([]elf.Rela64, section.Size/section.Entsize)
	if err := binary.Read(section.Open(), parsed.ByteOrder, all); err != nil {
		return err
	}
	var static []int
	for i, r := range all {
		if elf.R_TYPE64(r.Info) == kind {
			static = append(static, i)
		}
	}
	slices.SortFunc(static, func(a, b int) int { return int(elf.R_SYM64(all[a].Info)) - int(elf.R_SYM64(all[b].Info)) }) // Go's has no symbol.
	if len(static) != 2 || elf.R_SYM64(all[static[0]].Info) != 0 || elf.R_SYM64(all[static[1]].Info) == 0 {
		return fmt.Errorf("the driver should have two static thread-local variables, Go's and that of %s, but has %d", companion, len(static))
	}
	moved := all[static[1]]
	moved.Off = all[static[0]].Off
	entry, err := binary.Append(nil, parsed.ByteOrder, moved)
	if err == nil {
		_, err = file.WriteAt(entry, int64(section.Offset)+int64(static[0]*len(entry)))
	}
	return err
}
