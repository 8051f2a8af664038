package gate

import (
	"bufio"
	"compress/flate"
	"compress/gzip"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"slices"
)

var errNotGzip = malformed("The body is not the single gzip stream that Content-Encoding says it is. Compress it in one piece, or send it plain.")

// gunzipper uncompresses a body. It ends in io.EOF only if nothing follows the first stream, which only some servers would read.
type gunzipper struct {
	compressed counter
	buffered   *bufio.Reader
	content    *gzip.Reader
	size       int64
}

type counter struct {
	io.Reader
	read int64
}

func (c *counter) Read(p []byte) (int, error) {
	n, err := c.Reader.Read(p)
	c.read += int64(n)
	return n, err
}

func newGunzipper(body io.Reader) *gunzipper {
	g := &gunzipper{compressed: counter{Reader: body}}
	g.buffered = bufio.NewReader(&g.compressed)
	return g
}

func (g *gunzipper) Read(p []byte) (n int, err error) {
	if g.content == nil {
		if g.content, err = gzip.NewReader(g.buffered); err != nil {
			return 0, asGzipFault(err)
		}
		g.content.Multistream(false)
	}
	n, err = g.content.Read(p)
	switch g.size += int64(n); {
	case g.size > spoolLimits.Request:
		return 0, errOverLimit
	case g.size > max(anyGrowth, mostGrowth*g.compressed.read):
		return 0, errBomb
	case !errors.Is(err, io.EOF):
		return n, asGzipFault(err)
	}
	if _, err = g.buffered.ReadByte(); err == nil {
		err = errNotGzip
	}
	return n, err
}

// asGzipFault leaves the errors of the compressed body's own reader as they are.
func asGzipFault(err error) error {
	_, corrupt := errors.AsType[flate.CorruptInputError](err)
	if corrupt || slices.Contains([]error{gzip.ErrHeader, gzip.ErrChecksum, io.EOF, io.ErrUnexpectedEOF}, err) {
		return errNotGzip
	}
	return err
}

// gzipDigestOf ties an approval to the compressed bytes too. It is keyed, since it is stored and the body may hold a secret.
func gzipDigestOf(key []byte, body io.Reader) (string, error) {
	var header [8]byte
	if _, err := io.ReadFull(body, header[:]); err != nil {
		return "", err
	}
	digest := hmac.New(sha256.New, key)
	// Bytes 4 to 7 hold the time of compression, which changes with each retry.
	digest.Write(header[:4])
	_, err := io.Copy(digest, body)
	return hex.EncodeToString(digest.Sum(nil)), err
}
