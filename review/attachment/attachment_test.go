package attachment_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"image"
	"image/jpeg"
	"image/png"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/countersign-bot/countersign/review/attachment"
	"github.com/countersign-bot/countersign/review/refuse"
)

const token = "ghp_" + "Zx8Kq2LmN4pR7sT9vW1yB3dF5hJ6cG0aE2uQ"

func pictures(t *testing.T) (asPNG, asJPEG []byte) {
	var p, j bytes.Buffer
	if picture := image.NewGray(image.Rect(0, 0, 9, 9)); png.Encode(&p, picture) != nil || jpeg.Encode(&j, picture, nil) != nil {
		t.Fatal("no pictures")
	}
	return p.Bytes(), j.Bytes()
}

func accept(t *testing.T, files ...attachment.File) []attachment.File {
	t.Helper()
	accepted, err := attachment.Accept(files)
	if err != nil {
		t.Fatal(err)
	}
	return accepted
}

func TestTheContentSaysWhatAFileIs(t *testing.T) {
	asPNG, asJPEG := pictures(t)
	for _, c := range []struct {
		declared string
		data     []byte
		want     string
	}{
		{"", asPNG, attachment.PNG}, {" IMAGE/JPG", asJPEG, attachment.JPEG}, {"application/octet-stream", asJPEG, attachment.JPEG},
		{"", []byte("a"), attachment.Text}, {"text/html; charset=utf-8", []byte("<b>"), attachment.Text}, {"application/x-yaml", []byte("a: 1"), attachment.Text},
	} {
		got := accept(t, attachment.File{MediaType: c.declared, Data: c.data})[0]
		if got.MediaType != c.want || !bytes.Equal(got.Data, c.data) || got.Info().Size != len(c.data) {
			t.Errorf("%q: got %+v", c.declared, got.Info())
		}
	}
}

func TestAnUnfitFileIsRefusedWithItsCause(t *testing.T) {
	asPNG, asJPEG := pictures(t)
	huge := bytes.Clone(asPNG)
	binary.BigEndian.PutUint64(huge[16:], 10000<<32|10000)
	binary.BigEndian.PutUint32(huge[29:], crc32.ChecksumIEEE(huge[12:29]))
	half := attachment.File{Data: make([]byte, attachment.MaxBytes/2+1)}
	for _, c := range []struct {
		files []attachment.File
		code  refuse.Code
		want  string
	}{
		{[]attachment.File{{Name: "a.txt"}}, refuse.CodeInvalidRequest, "attachments[0] (a.txt) is empty"},
		{[]attachment.File{{Data: []byte("\uFEFF\x1b[0m\r\n")}}, refuse.CodeInvalidRequest, "is empty"},
		{[]attachment.File{{MediaType: "image/png", Data: []byte("<html>")}}, refuse.CodeInvalidRequest, "said to be image/png"},
		{[]attachment.File{{MediaType: "image/png", Data: asJPEG}}, refuse.CodeInvalidRequest, "said to be image/png"},
		{[]attachment.File{{MediaType: "text/plain", Data: asPNG}}, refuse.CodeInvalidRequest, "said to be text/plain"},
		{[]attachment.File{{MediaType: "image/svg+xml", Data: []byte("<svg/>")}}, refuse.CodeInvalidRequest, "can't be shown"},
		{[]attachment.File{{Data: asPNG[:len(asPNG)-9]}}, refuse.CodeInvalidRequest, "cut short"},
		{[]attachment.File{{Data: []byte("\xFF\xD8\xFF<html>\xFF\xD9")}}, refuse.CodeInvalidRequest, "damaged"},
		{[]attachment.File{{Data: []byte("PK\x03\x04\x00")}}, refuse.CodeInvalidRequest, "terraform show"},
		{[]attachment.File{{Data: []byte("caf\xE9")}}, refuse.CodeInvalidRequest, "UTF-8"},
		{[]attachment.File{{Data: huge}}, refuse.CodeTooLarge, "10000 by 10000 pixels"},
		{[]attachment.File{half, half}, refuse.CodeTooLarge, "10 MiB"},
		{slices.Repeat([]attachment.File{{Data: asPNG}}, 6), refuse.CodeTooLarge, "limit is 5"},
	} {
		if _, err := attachment.Accept(c.files); refuse.CodeOf(err) != c.code || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
}

func TestTextIsTheSameHoweverItWasSaved(t *testing.T) {
	const clean, want = "+ password = \"hunter2hunter2\"\n- café\n", "+ password = \"__MASKED__\"\n- café\n"
	windows := strings.ReplaceAll(clean, "\n", "\r\n")
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(windows)
	for _, text := range []string{clean, "\uFEFF" + windows, strings.ReplaceAll(clean, "\n", "\r"), utf16, "\x1b[32m+\x1b[0m \x1b[1mpassword\x1b[0m = \"hunter2hunter2\"\n- café\x1b[K\n"} {
		if got := accept(t, attachment.File{Name: "plan.txt", Data: []byte(text)})[0].Data; string(got) != want {
			t.Errorf("%q became %q", text, got)
		}
	}
	if got := accept(t, attachment.File{Data: []byte("plan\ndestroy\r\x1b[2Akeep\u202E")})[0].Data; string(got) != "plan\n"+`destroy\r\x1B[2Akeep\u202E` {
		t.Errorf("what could hide text became %q", got)
	}
}

func TestNamesAreSafeAndDistinct(t *testing.T) {
	for sent, want := range map[string]string{
		"": "attachment.txt", "..": "attachment.txt", `C:\tmp\Plan.LOG`: "Plan.log", "../../.env": "env.txt", "page.html": "page.html.txt",
		"run\u202Etxt.exe": "run-txt.exe.txt", "a \"b\"\r\n<@U1>.json": "a-b-U1-.json", "計画.tf": "計画.tf", token + ".txt": "__MASKED__.txt",
		strings.Repeat("é", 5000): "attachment.txt", strings.Repeat("é", 80): strings.Repeat("é", 50) + ".txt",
	} {
		if got := accept(t, attachment.File{Name: sent, Data: []byte("a")})[0].Name; got != want {
			t.Errorf("%.40q became %q, want %q", sent, got, want)
		}
	}
	text := []byte("a")
	files := accept(t, attachment.File{Name: "x/a.txt", Data: text}, attachment.File{Name: "A.txt", Data: text}, attachment.File{Name: "a", Data: text})
	if got := files[1].Name + " " + files[2].Name; got != "A-2.txt a-3.txt" {
		t.Error(got)
	}
}

func BenchmarkTheLargestPlan(b *testing.B) {
	var plan bytes.Buffer
	for i := 0; plan.Len() < attachment.MaxBytes-1000; i++ {
		fmt.Fprintf(&plan, "  # aws_instance.web[%d] will be created\n  \x1b[32m+\x1b[0m resource \"aws_instance\" \"web\" {\n      + ami      = \"ami-0c55b159cbfafe1f0\"\n"+
			"      + arn      = (known after apply)\n      + password = \"s3cret-value-%d\"\n      + url      = \"https://example.com/a/%d\"\n    }\n\n", i, i, i)
	}
	b.ReportAllocs()
	for b.Loop() {
		if _, err := attachment.Accept([]attachment.File{{Name: "plan.txt", Data: plan.Bytes()}}); err != nil {
			b.Fatal(err)
		}
	}
}
