package consul

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"runtime/debug"

	"github.com/hashicorp/consul/api"

	"example.com/idgen/daemon/internal/memlimit"
)

const (
	// maxAnswerBytes has room for a transaction that reads MaxOps values of the largest size that Consul stores.
	maxAnswerBytes = 24 << 20
	// largeAnswerBytes is how much of an answer is read without the turn for large ones.
	largeAnswerBytes = 4 << 20
	// maxCredentialBytes has room for a bundle of all public authorities, many times over.
	maxCredentialBytes = 4 << 20
)

// oversizeError says that an answer was not read to its end.
type oversizeError struct {
	limit   int64
	listing bool
}

func (e *oversizeError) Error() string {
	if e.listing {
		return fmt.Sprintf("a listing has more than the %d MiB that this daemon has the memory for; %s", e.limit>>20, memlimit.Remedy)
	}
	return fmt.Sprintf("the answer has more than %d MiB; check that this is Consul's address", e.limit>>20)
}

// largeAnswerTurn lets the process read one large answer at a time, since its memory may have room for no more.
var largeAnswerTurn = make(chan struct{}, 1)

// boundedBody fails once it has given more bytes than its limit.
type boundedBody struct {
	io.ReadCloser
	oversize oversizeError
	read     int64
	request  *http.Request
	hasTurn  bool
}

// bound returns the body of a response with a limit on it. Only a listing grows with the number of records.
func bound(request *http.Request, response *http.Response) io.ReadCloser {
	body := &boundedBody{ReadCloser: response.Body, request: request, oversize: oversizeError{limit: maxAnswerBytes}}
	if query := request.URL.Query(); response.StatusCode == http.StatusOK && (query.Has("recurse") || query.Has("keys")) {
		body.oversize = oversizeError{limit: memlimit.LargestDocument(), listing: true}
	}
	return body
}

func (b *boundedBody) Read(p []byte) (int, error) {
	if b.read > b.oversize.limit {
		return 0, &b.oversize
	}
	if b.read > largeAnswerBytes && !b.hasTurn {
		select {
		case largeAnswerTurn <- struct{}{}:
			b.hasTurn = true
			context.AfterFunc(b.request.Context(), func() { // Every call ends its context when it returns.
				debug.FreeOSMemory() // Otherwise this answer's buffers could still be there when the next one's have grown.
				<-largeAnswerTurn
			})
		case <-b.request.Context().Done():
			return 0, b.request.Context().Err()
		}
	}
	n, err := b.ReadCloser.Read(p)
	b.read += int64(n)
	return n, err
}

// checkCredentialFiles refuses a device or a huge file among those that Consul's client reads to their end.
// It leaves other faults for the client to report.
func checkCredentialFiles(config *api.Config) error {
	for variable, path := range map[string]string{
		api.HTTPTokenFileEnvName: config.TokenFile, api.HTTPCAFile: config.TLSConfig.CAFile,
		api.HTTPClientCert: config.TLSConfig.CertFile, api.HTTPClientKey: config.TLSConfig.KeyFile,
	} {
		info, err := os.Stat(path)
		if err == nil && path != os.DevNull && (info.Mode()&os.ModeDevice != 0 || info.Size() > maxCredentialBytes) {
			return fmt.Errorf("%s names %s, which is a device or has more than %d MiB; name the right file", variable, path, maxCredentialBytes>>20)
		}
	}
	return nil
}
