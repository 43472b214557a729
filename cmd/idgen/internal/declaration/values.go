package declaration

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"time"

	"example.com/idgen/cmd/idgen/internal/input"
)

// A setter stores a TOML value in one setting, or says why it does not fit.
type setter func(value any) error

// float is a TOML float, with its spelling.
type float struct {
	value float64
	text  string
}

func (f float) String() string { return f.text }

// helmNumber is how Helm writes a whole number: as 100.0 or 1.5e+06. A point in any other place may mark thousands.
var helmNumber = regexp.MustCompile(`^\d+\.0$|^\d(\.\d+)?e\+\d+$`)

// number also takes digits in quotes.
func number[T int | uint64](into **T) setter {
	return func(value any) error {
		digits := input.Digits(fmt.Sprint(value))
		if f, ok := value.(float); ok && f.value < 1<<53 && helmNumber.MatchString(f.text) {
			digits = strconv.FormatFloat(f.value, 'f', -1, 64)
		}
		n, err := strconv.ParseUint(digits, 10, 63)
		if err != nil {
			return fmt.Errorf("%.80q is not a whole number from 0 to 2^63-1; write its digits with no point, in quotes if a tool would round them", digits)
		}
		*into = new(T(n))
		return nil
	}
}

func boolean(into **bool) setter {
	return func(value any) error {
		on, err := input.ParseBool(fmt.Sprint(value))
		*into = &on
		return err
	}
}

func text(into *string) setter {
	return func(value any) error {
		s, ok := value.(string)
		if !ok {
			return errors.New("this takes text; put it in quotes")
		}
		*into = s
		return nil
	}
}

func milliseconds(into **int64, typical time.Duration) setter {
	return func(value any) error {
		duration, err := input.ParseDuration(fmt.Sprint(value), typical)
		if err != nil {
			return err
		}
		if duration%time.Millisecond != 0 {
			return fmt.Errorf("%v is not a whole number of milliseconds", duration)
		}
		*into = new(duration.Milliseconds())
		return nil
	}
}

// blocklist takes a list of words, or the path of a file of them.
func (f *File) blocklist(into *[]string) setter {
	return func(value any) error {
		switch value := value.(type) {
		case string:
			words, err := f.readBlocklist(value)
			*into = words
			return err
		case []any:
			words := make([]string, len(value))
			*into = words
			for i, word := range value {
				if err := text(&words[i])(word); err != nil {
					return err
				}
			}
			return nil
		}
		return errors.New(`this takes a list of words or the path of a file, as in ["acme"] or "words.txt"`)
	}
}
