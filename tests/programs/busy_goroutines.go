// Goroutines that never yield, and so are preempted by signals at any instruction. Answers each
// line on stdin with "ok", and panics if their arithmetic goes wrong.
package main

import (
	"bufio"
	"fmt"
	"os"
	"syscall"
)

const setPtracer = 0x59616d61

//go:noinline
func mix(x uint64) uint64 {
	return x*2654435761 + 1
}

func calculate() {
	for traced, plain := uint64(0), uint64(0); ; {
		traced, plain = mix(traced), plain*2654435761+1
		for step := 0; step < 2000; step++ {
			traced, plain = traced^traced>>7, plain^plain>>7
		}
		if traced != plain {
			panic("wrong arithmetic")
		}
	}
}

func main() {
	syscall.RawSyscall(syscall.SYS_PRCTL, setPtracer, ^uintptr(0), 0)
	for i := 0; i < 8; i++ {
		go calculate()
	}
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		fmt.Println("ok")
	}
}
