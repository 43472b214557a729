package top

import (
	"io"
	"os"
	"strings"

	"golang.org/x/term"
)

// Control sequences of the terminal.
const (
	takeOver   = "\x1b[?1049h\x1b[?25l\x1b[?7l" // the alternate screen, no cursor, no wrapping
	giveBack   = "\x1b[?7h\x1b[?25h\x1b[?1049l"
	goHome     = "\x1b[H"
	clearLine  = "\x1b[2K"
	clearBelow = "\x1b[J"
	quitKeys   = "qQ\x03\x04" // with Ctrl-C and Ctrl-D, which a raw terminal passes on as they are
)

// Screen is a terminal that shows one page at a time.
type Screen struct {
	keyboard, display *os.File
	before            *term.State
}

// IsScreen reports whether OpenScreen would suit these streams.
func IsScreen(keyboard, display *os.File) bool {
	return term.IsTerminal(int(keyboard.Fd())) && term.IsTerminal(int(display.Fd())) && os.Getenv("TERM") != "dumb"
}

// OpenScreen takes the terminal over until Close. It calls quit when the user asks for that, or has gone.
func OpenScreen(keyboard, display *os.File, quit func()) (*Screen, error) {
	before, err := term.MakeRaw(int(keyboard.Fd()))
	if err != nil {
		return nil, err
	}
	_, _ = io.WriteString(display, takeOver) // Show reports a display that fails.
	go func() {
		defer quit()
		var key [1]byte
		for !strings.Contains(quitKeys, string(key[:])) {
			if _, err := keyboard.Read(key[:]); err != nil {
				return
			}
		}
	}()
	return &Screen{keyboard, display, before}, nil
}

// Size returns how many columns and lines the terminal has now, or the usual ones if it does not say.
func (s *Screen) Size() (width, height int) {
	width, height, err := term.GetSize(int(s.display.Fd()))
	if err != nil || width == 0 || height == 0 {
		return 80, 24
	}
	return width, height
}

// Show replaces the page with as much of text as fits.
func (s *Screen) Show(text string) error {
	width, height := s.Size()
	lines := strings.Split(strings.TrimSuffix(text, "\n"), "\n")
	lines = lines[:min(len(lines), height)]
	for i, line := range lines {
		runes := []rune(printable(line))
		lines[i] = clearLine + string(runes[:min(len(runes), width)])
	}
	if len(lines) < height {
		lines = append(lines, clearBelow)
	}
	_, err := io.WriteString(s.display, goHome+strings.Join(lines, "\r\n"))
	return err
}

// Close leaves the terminal as it was.
func (s *Screen) Close() {
	_, _ = io.WriteString(s.display, giveBack)
	_ = term.Restore(int(s.keyboard.Fd()), s.before)
}
