// By default a Go program's own functions are probed and its run-time is not. A recovered panic
// unwinds the frames that it skips.
//
// build: go build -o $OUT $SRC
// stacks: many
// counts:
//   1 main.main
//   100 main.guarded
//   100 main.fail [unwound]
//   100 main.*Counter*.add
//   0 runtime.*

package main

type Counter struct{ total int }

//go:noinline
func (counter *Counter) add(amount int) {
	counter.total += amount
}

//go:noinline
func fail(index int) {
	// Too large for the stack as it is, so the first call is restarted.
	var room [4096]int
	room[index] = 1
	panic(room[index/2])
}

//go:noinline
func guarded(index int) {
	defer func() { recover() }()
	fail(index)
}

func main() {
	counter := new(Counter)
	for i := 0; i < 100; i++ {
		guarded(i)
		counter.add(i)
	}
}
