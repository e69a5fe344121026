package sandbox

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
)

// StartForTest starts a fleet in a temporary directory, and stops it when the test ends. A crash in
// the log of a hub or an agent fails the test. The logs of a test that fails are kept.
func StartForTest(t testing.TB, options Options) (*Fleet, error) {
	dir, err := os.MkdirTemp("", "fleetward-test-")
	if err != nil {
		return nil, err
	}
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("The fleet's logs are in %s", logDirIn(dir))
			return
		}
		if err := os.RemoveAll(dir); err != nil {
			t.Error(err)
		}
	})
	options.Dir = dir
	fleet, err := Start(t.Context(), options)
	if err != nil {
		return nil, err
	}
	t.Cleanup(func() {
		if err := errors.Join(fleet.Stop(), fleet.Crashes()); err != nil {
			t.Error(err)
		}
	})
	return fleet, nil
}

// LogDir holds a log for each of the fleet's processes. A test may add its own.
func (f *Fleet) LogDir() string { return logDirIn(f.options.Dir) }

func logDirIn(dir string) string { return filepath.Join(dir, "logs") }
