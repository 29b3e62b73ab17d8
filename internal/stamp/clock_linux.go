package stamp

import "golang.org/x/sys/unix"

// Now returns a time no later than the stamp of any change made from here on.
// Linux stamps files from a clock that lags the precise one by up to a tick.
func Now() Time {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_REALTIME_COARSE, &now) // cannot fail for this clock
	return Time(now.Nano())
}
