// Go's register convention, strings, slices and several results.
package main

import "os"

type point struct {
	x int8
	y float64
}

//go:noinline
func greet(name string, times int, data []byte) string {
	return name[:times] + string(data)
}

//go:noinline
func sum(numbers []int32, words []string, at point) (int, float64) {
	return len(numbers) + len(words) + int(at.x), at.y
}

//go:noinline
func check(grid [2]int, strict bool) (point, error) {
	if strict {
		return point{}, os.ErrInvalid
	}
	return point{int8(grid[1]), 0.5}, nil
}

func main() {
	greet("héllo", 3, []byte("!\n"))
	sum([]int32{1, -2, 3}, []string{"a", "b"}, point{-1, 2.5})
	check([2]int{4, 5}, false)
	check([2]int{6, 7}, true)
}
