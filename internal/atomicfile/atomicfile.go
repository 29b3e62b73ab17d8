// Package atomicfile replaces a user's file in one step. It touches that file and a temporary one beside it.
package atomicfile

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
)

// Write is like os.WriteFile, but no reader sees half of the data, and a crash or a full disk leaves the old file.
func Write(path string, data []byte, modeIfNew fs.FileMode) error {
	temp, err := os.OpenFile(path+"."+rand.Text()[:8]+".new", os.O_WRONLY|os.O_CREATE|os.O_EXCL, modeIfNew)
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(temp.Name()) }() // it is gone if all went well
	if old, missing := os.Stat(path); missing == nil {
		err = temp.Chmod(old.Mode().Perm())
	}
	_, writeErr := temp.Write(data)
	if err := errors.Join(err, writeErr, temp.Sync(), temp.Close()); err != nil {
		return err
	}
	return os.Rename(temp.Name(), path)
}
