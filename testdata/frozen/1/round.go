package round

// Round rounds down.
func Round(x float64) int { return int(x) }
