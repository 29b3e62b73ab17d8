package slow

import (
	"os"
	"testing"
	"time"
)

// TestMain is slow to start, so that the tests share a process.
func TestMain(m *testing.M) {
	time.Sleep(time.Second)
	os.Exit(m.Run())
}

func TestA(t *testing.T) { t.Log("a") }
func TestB(t *testing.T) { t.Log("b") }
func TestC(t *testing.T) { t.Log("c") }
