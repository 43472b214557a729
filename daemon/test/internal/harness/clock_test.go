package harness

import (
	"bufio"
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"
)

// TestMain doubles as a program that prints the time for each line that it reads.
func TestMain(m *testing.M) {
	if os.Getenv("RIG_TELL_TIME") == "" {
		os.Exit(m.Run())
	}
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		fmt.Println(time.Now().UnixMilli())
	}
	os.Exit(7)
}

func TestClockStepsOneProcess(t *testing.T) {
	t.Parallel()
	clock := NewClock(t, 0)
	self, err := os.Executable()
	must(t, err)
	stdin, ask, err := os.Pipe()
	must(t, err)
	answers, stdout, err := os.Pipe()
	must(t, err)
	cmd := command(0, []string{"RIG_TELL_TIME=1"}, self)
	cmd.Stdin, cmd.Stdout = stdin, stdout
	child, err := spawn(cmd, clock)
	must(t, err)
	defer child.kill()
	must(t, answers.SetReadDeadline(time.Now().Add(Patience)))

	for _, offset := range []time.Duration{0, -1500 * time.Millisecond, 1000 * time.Hour, -time.Hour} {
		must(t, child.handle.Signal(syscall.SIGSTOP))
		Eventually(t, "the child to stop", func() error {
			if stat := readLog(fmt.Sprintf("/proc/%d/stat", child.pid)); !strings.Contains(stat, ") t ") {
				return fmt.Errorf("its state is %s", stat)
			}
			return nil
		})
		clock.Set(offset)
		must(t, child.handle.Signal(syscall.SIGCONT))

		earliest := time.Now().Add(offset).UnixMilli()
		fmt.Fprintln(ask)
		var told int64
		_, err := fmt.Fscanln(answers, &told)
		must(t, err)
		if latest := time.Now().Add(offset).UnixMilli(); told < earliest || told > latest {
			t.Errorf("at an offset of %v, the time is %d, not %d to %d", offset, told, earliest, latest)
		}
	}
	must(t, ask.Close())
	if code, err := child.wait(); code != 7 {
		t.Errorf("exit code %d, %v; want 7", code, err)
	}
}
