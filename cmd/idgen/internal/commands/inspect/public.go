package inspect

import (
	"bufio"
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"example.com/idgen/clients/go/publicid"
	"example.com/idgen/cmd/idgen/internal/cli"
	"example.com/idgen/cmd/idgen/internal/input"
)

func newPublic() *cobra.Command {
	return cli.Group(&cobra.Command{
		Use:   "public",
		Short: "Turn IDs into public IDs that reveal nothing, and back",
		Long: `Turn IDs into public IDs such as user_6ssr9kysf5nk1gqzkny28w5x71, and back.
These commands need no daemon. Keys come from --key-file, or else from
$IDGEN_PUBLIC_KEYS; the first encodes, and all decode.`,
		Example: `  (umask 077; idgen public keygen > public.key)
  idgen next | idgen public encode --prefix user --key-file public.key`,
	}, newConversion(&cobra.Command{
		Use:     "encode [ID...]",
		Short:   "Print the public form of each ID",
		Example: "  idgen public encode --prefix user 259599712345088189",
	}, encodePublic), newConversion(&cobra.Command{
		Use:     "decode [PUBLIC_ID...]",
		Short:   "Print the ID behind each public ID",
		Example: "  idgen public decode --prefix user user_6ssr9kysf5nk1gqzkny28w5x71",
	}, decodePublic), &cobra.Command{
		Use:     "keygen",
		Short:   "Print a new secret key",
		Example: "  (umask 077; idgen public keygen > public.key)",
		Args:    cli.Takes(0, 0),
		RunE: func(command *cobra.Command, _ []string) error {
			key := make([]byte, publicid.KeySize)
			rand.Read(key)
			_, err := fmt.Fprintf(command.OutOrStdout(), "%x\n", key)
			return err
		},
	})
}

// A conversion turns one value into another. Its errors never quote the value, which may be a misplaced key.
type conversion func(codec *publicid.Codec, value string) (string, error)

func encodePublic(codec *publicid.Codec, value string) (string, error) {
	id, err := strconv.ParseUint(input.Digits(value), 10, 64)
	if err != nil {
		return "", errors.New("this is not an ID, which is a whole number from 0 to 2^64-1 with all its digits")
	}
	return codec.EncodeUint64(id)
}

func decodePublic(codec *publicid.Codec, value string) (string, error) {
	id, err := codec.DecodeUint64(value)
	return strconv.FormatUint(id, 10), err
}

func newConversion(command *cobra.Command, convert conversion) *cobra.Command {
	command.Long = command.Short + `, given as arguments or one on each line of
standard input. Each line of the output belongs to that line of the input, so
an empty line stays empty, and the first bad value ends the command.`
	prefix := command.Flags().String("prefix", "", "the `word` before the underscore, such as user (required)")
	keyFile := command.Flags().String("key-file", "", "the `file` that holds the keys (default: read $"+publicid.KeysVariable+")")
	command.RunE = func(_ *cobra.Command, args []string) (err error) {
		if *prefix == "" {
			return cli.Usagef("say what kind of row the IDs are of, as in --prefix user")
		}
		var keys []string
		if command.Flags().Changed("key-file") {
			if keys, err = readKeyFile(*keyFile); err != nil {
				return cli.Usagef("--key-file: %w", err)
			}
		}
		codec := publicid.New(*prefix, keys...)
		if err := codec.Err(); err != nil {
			return cli.UsageError{Err: err}
		}
		out := bufio.NewWriter(command.OutOrStdout())
		err = eachValue(command, args, out, func(value string) (err error) {
			if value != "" {
				value, err = convert(codec, value)
			}
			if err == nil {
				_, err = fmt.Fprintln(out, value)
			}
			return err
		})
		return cmp.Or(err, out.Flush())
	}
	return command
}

// eachValue visits the arguments, or else the lines of standard input, without surrounding space or quotes.
func eachValue(command *cobra.Command, args []string, out *bufio.Writer, visit func(string) error) error {
	bare := func(text string) string { return strings.Trim(strings.TrimSpace(text), `"'`) }
	if len(args) > 0 && args[0] != "-" || len(args) > 1 {
		for i, arg := range args {
			if bare(arg) == "" {
				return fmt.Errorf("argument %d is empty", i+1)
			}
			if err := visit(bare(arg)); err != nil {
				return fmt.Errorf("argument %d: %w", i+1, err)
			}
		}
		return nil
	}
	lines, number := bufio.NewScanner(input.Text(flushBeforeRead{command.InOrStdin(), out})), 1
	for ; lines.Scan(); number++ {
		if err := visit(bare(lines.Text())); err != nil {
			return fmt.Errorf("line %d: %w", number, err)
		}
	}
	if err := lines.Err(); err != nil {
		return fmt.Errorf("line %d: %w; give one value on each line", number, err)
	}
	return nil
}
