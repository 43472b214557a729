package inspect

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"regexp"
	"strings"

	"example.com/idgen/clients/go/publicid"
	"example.com/idgen/cmd/idgen/internal/input"
)

const largestKeyFile = 1 << 20

// readKeyFile returns the keys in a list with comments, or in a file that sets their variable, such as .env.
// Its errors do not quote the path, which may be a misplaced key.
func readKeyFile(path string) ([]string, error) {
	text, err := readStart(path)
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, fmt.Errorf("%w; give the path of a file with the output of `idgen public keygen`", failure.Err)
	}
	if err != nil || len(text) > largestKeyFile {
		return nil, cmp.Or(err, errors.New("the file is too large to be a list of keys"))
	}
	text = regexp.MustCompile(`#.*`).ReplaceAll(text, nil)
	assignment := regexp.MustCompile(`(?m)^\s*(?:export\s+)?` + publicid.KeysVariable + `[ \t]*=[ \t]*("[^"]*"|'[^']*'|.*)`)
	if all := assignment.FindAllSubmatch(text, -1); all != nil {
		text = all[len(all)-1][1] // as in a shell, the last one holds
	}
	keys := publicid.SplitKeys(strings.NewReplacer(`"`, " ", `'`, " ").Replace(string(text)))
	if len(keys) == 0 {
		return nil, errors.New("the file holds no key; `idgen public keygen` makes one")
	}
	return keys, nil
}

func readStart(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(input.Text(file), largestKeyFile+1))
}
