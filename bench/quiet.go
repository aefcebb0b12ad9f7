package main

import (
	"os"
	"strconv"
	"strings"
	"time"
)

// awaitQuiet waits a while for the machine to fall idle. A rival goes on compiling
// and collecting garbage after its answer, which would be charged to the next in turn.
func awaitQuiet() {
	const window, patience, idleTicks = 50 * time.Millisecond, 3 * time.Second, 1
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); {
		before := busyTicks()
		time.Sleep(window)
		if busyTicks()-before <= idleTicks {
			return
		}
	}
}

// busyTicks is the time that all cores have worked, in hundredths of a second; 0 except on Linux.
func busyTicks() (ticks int) {
	stat, _ := os.ReadFile("/proc/stat")
	if fields := strings.Fields(string(stat)); len(fields) > 3 {
		for _, field := range fields[1:4] { // user, nice and system
			n, _ := strconv.Atoi(field)
			ticks += n
		}
	}
	return ticks
}
