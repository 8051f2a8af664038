package scrub

import (
	"bufio"
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"html"
	"io"
	"math/rand/v2"
	"net/url"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
)

const secret = `Tk9/q7+Zr&"2<w%41x\Lm>??~8`

func knowing(values ...string) *Secrets {
	s := &Secrets{}
	for _, value := range values {
		s.Add("shop", value)
	}
	return s
}

func stars(text string) string { return strings.Repeat("*", len(text)) }

func inJSON(text string) string {
	quoted, _ := json.Marshal(text)
	return string(quoted[1 : len(quoted)-1])
}

func eachByte(format, text string) (spelled string) {
	for _, c := range []byte(text) {
		spelled += fmt.Sprintf(format, c)
	}
	return spelled
}

func inPieces(text []byte, size int) io.Reader {
	var readers []io.Reader
	for piece := range slices.Chunk(text, size) {
		readers = append(readers, bytes.NewReader(piece))
	}
	return io.MultiReader(readers...)
}

func TestEveryFormOfAnEchoIsOverwrittenAcrossAnyBorder(t *testing.T) {
	for _, c := range []struct{ value, echo string }{
		{secret, secret}, {secret, strings.ToLower(secret)}, {secret, strings.ToUpper(secret)},
		{secret, url.QueryEscape(secret)}, {secret, url.PathEscape(secret)}, {secret, url.QueryEscape(url.QueryEscape(secret))}, {secret, eachByte("%%%02x", secret)},
		{secret, inJSON(secret)}, {secret, strings.ReplaceAll(inJSON(secret), "/", `\/`)}, {secret, eachByte(`\u%04X`, secret)}, {secret, inJSON(inJSON(secret))},
		{secret, html.EscapeString(secret)}, {secret, eachByte("&#x%X;", secret)},
		{secret, eachByte("%02X", secret)}, {secret, strings.TrimSuffix(eachByte("%c\x00", secret), "\x00")},
		{secret, inJSON(secret[:4] + "\n" + secret[4:12] + "\r\n" + secret[12:])}, {`abc\ndef\r\nghi`, `abc\ndef\r\nghi`}, {`abc\ndef\r\nghi`, inJSON(`abc\ndef\r\nghi`)},
		{`abc%25def\\ghi&amp;`, `abc%25def\\ghi&amp;`},
	} {
		text, want := "you sent "+c.echo+", and x"+c.echo, "you sent "+stars(c.echo)+", and x"+stars(c.echo)
		for size := 1; size <= len(text); size++ {
			if got, err := io.ReadAll(knowing(c.value).Reader(inPieces([]byte(text), size))); string(got) != want || err != nil {
				t.Fatalf("in pieces of %d, %s\nbecame %s, %v", size, text, got, err)
			}
		}
	}
}

func TestBase64IsFoundAtAnyAlignment(t *testing.T) {
	for _, encoding := range []*base64.Encoding{base64.StdEncoding, base64.RawURLEncoding} {
		for _, around := range []string{"%s", "a%s", "a:%s", "ab:%s", "%s:", "x-access-token:%s and more"} {
			encoded := encoding.EncodeToString(fmt.Appendf(nil, around, secret))
			for _, echo := range []string{encoded, url.QueryEscape(encoded), strings.ReplaceAll(encoded, "/", `\/`)} {
				if got := knowing(secret).Text(echo); !strings.Contains(got, strings.Repeat("*", len(secret)*8/6-1)) {
					t.Errorf("%s became %s", echo, got)
				}
			}
		}
	}
}

func TestWrappedBase64IsFound(t *testing.T) {
	encoded := base64.StdEncoding.EncodeToString([]byte(secret))[:len(secret)*8/6]
	for _, lineBreak := range []string{"\n", "\r\n", `\n`, `\r\n`} {
		for at := 1; at < len(encoded); at++ {
			echo := strings.ReplaceAll(encoded[:at]+lineBreak+encoded[at:], "/", `\/`)
			if got := knowing(secret).Text(lineBreak + echo + lineBreak); got != lineBreak+stars(echo)+lineBreak {
				t.Errorf("%q became %q", echo, got)
			}
		}
	}
}

func TestAllElseStaysAsItIs(t *testing.T) {
	noise := make([]byte, 1<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	text := slices.Concat(noise, []byte(secret[:len(secret)-1]+" "+secret[1:]+base64.StdEncoding.EncodeToString(noise)))
	if got, err := io.ReadAll(knowing(secret).Reader(bytes.NewReader(text))); !bytes.Equal(got, text) || err != nil {
		t.Errorf("%d bytes became %d others, %v", len(text), len(got), err)
	}
}

func TestWhatIsHeldBackTellsNothingOfTheSecret(t *testing.T) {
	for piece, want := range map[string]string{"data: a\n\n": "data: a\n\n", "Tk9\nTk9": "Tk9\n", "50%\r": "50%\r", "guess Tk9": "guess ", "guess Tk8": "guess "} {
		s := stream{secrets: knowing(secret)}
		if got := s.next([]byte(piece), false); string(got) != want {
			t.Errorf("of %q, %q passed", piece, got)
		}
	}
	s, word := stream{secrets: knowing(secret)}, bytes.Repeat([]byte("a"), chunkSize)
	for range 50 {
		s.next(word, false)
	}
	if len(s.raw) > chunkSize+1<<10 {
		t.Errorf("an endless word takes %d bytes", len(s.raw))
	}
}

func TestAStreamThatBreaksOffKeepsItsLastWord(t *testing.T) {
	got, err := io.ReadAll(knowing(secret).Reader(io.MultiReader(strings.NewReader("it is "+secret[:20]), iotest.ErrReader(io.ErrUnexpectedEOF))))
	if string(got) != "it is " || err == nil {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestAStreamLearnsOfANewValueAndKeepsTheOld(t *testing.T) {
	s := knowing("the-first-value")
	reader := s.Reader(strings.NewReader("the-first-value the-second-value"))
	s.Add("shop", "the-second-value")
	if got, _ := io.ReadAll(reader); string(got) != "*************** ****************" {
		t.Errorf("got %s", got)
	}
}

func frame(first byte, payload string) []byte { return new(frames).frame(first, []byte(payload)) }

func TestFramesAreScrubbedAcrossFragments(t *testing.T) {
	const text, ping, closing = 0x1, 0x89, 0x88
	sent := slices.Concat(frame(text, "key "+secret[:9]), frame(ping, secret), frame(finalBit, secret[9:]), frame(finalBit|text, "Tk9"), frame(closing, "\x03\xe8"+secret))
	want := slices.Concat(frame(text, "key "), frame(ping, stars(secret)), frame(finalBit, stars(secret)), frame(finalBit|text, "Tk9"), frame(closing, "\x03\xe8"+stars(secret)))
	if got, err := io.ReadAll(knowing(secret).Frames(inPieces(sent, 1))); !bytes.Equal(got, want) || err != nil {
		t.Errorf("got %q, %v\nwant %q", got, err, want)
	}
	for name, sent := range map[string][]byte{
		"compressed": frame(finalBit|0x40|text, secret), "masked": {0x81, 0x81, 1, 2, 3, 4, 5}, "stray": frame(finalBit, secret),
		"interleaved": slices.Concat(frame(text, ""), frame(finalBit|text, secret)), "long ping": frame(ping, strings.Repeat(secret, 9)),
	} {
		if got, err := io.ReadAll(knowing(secret).Frames(bytes.NewReader(sent))); !errors.Is(err, errFrame) || len(got) > 2 {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
}

func FuzzReader(f *testing.F) {
	for _, seed := range []string{secret[:9], url.QueryEscape(secret), inJSON(secret), `\\\\u00`, "%2525", "&#x", "&#99999;"} {
		f.Add(seed, seed, uint8(3))
	}
	s := knowing(secret)
	f.Fuzz(func(t *testing.T, before, after string, size uint8) {
		text := before + secret + after
		got, err := io.ReadAll(s.Reader(inPieces([]byte(text), int(size)+1)))
		// Lines that arrive apart are not searched together.
		if err != nil || string(got) != s.Text(text) && !strings.ContainsAny(text, "\r\n") || string(got[len(before):][:len(secret)]) != stars(secret) {
			t.Errorf("%q became %q, %v, and whole %q", text, got, err, s.Text(text))
		}
	})
}

func FuzzFrames(f *testing.F) {
	f.Add(slices.Concat(frame(0x1, secret[:9]), frame(0x89, ""), frame(finalBit, secret[9:])))
	f.Add(frame(0x82, strings.Repeat(secret, 9)))
	f.Add([]byte{0x82, lengthIn8, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 1})
	s := knowing(secret)
	f.Fuzz(func(t *testing.T, sent []byte) {
		got, _ := io.ReadAll(s.Frames(bytes.NewReader(sent)))
		var message []byte
		for left := (&frames{from: bufio.NewReader(bytes.NewReader(got)), chunk: make([]byte, 2)}); ; {
			first, length, err := left.readHead()
			if errors.Is(err, io.EOF) {
				return
			}
			payload := make([]byte, length)
			if _, short := io.ReadFull(left.from, payload); err != nil || short != nil {
				t.Fatalf("%q became the malformed %q", sent, got)
			}
			if first&controlBit == 0 {
				if first&opcodeBits != continuation {
					message = nil
				}
				message = append(message, payload...)
			}
			if bytes.Contains(message, []byte(secret)) || bytes.Contains(payload, []byte(secret)) {
				t.Fatalf("%q became %q", sent, got)
			}
		}
	})
}

func BenchmarkReader(b *testing.B) {
	noise := make([]byte, 8<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	for name, text := range map[string][]byte{"binary": noise, "base64": base64.StdEncoding.AppendEncode(nil, noise), "JSON": bytes.Repeat([]byte(`{"id":1234,"name":"A garden gnome","url":"https:\/\/example.com\/a%20b"},`), 100_000)} {
		b.Run(name, func(b *testing.B) {
			s := knowing("gk_4f9Qz7LmP2xV8rT1cY6bN3wK5hJ0sD4aE7uG")
			b.SetBytes(int64(len(text)))
			for b.Loop() {
				_, _ = io.Copy(io.Discard, s.Reader(bytes.NewReader(text)))
			}
		})
	}
}
