package survey

import (
	"encoding/binary"
	"os"
	"strings"
)

const maxIndex = 128 << 20

// trackedFile is a file as it was when git last took it in or looked at it.
type trackedFile struct {
	path           string
	modified, size uint32
}

// differsFrom goes by size and time, as git does at first.
func (t trackedFile) differsFrom(file string) bool {
	info, err := os.Lstat(file)
	return err == nil && (uint32(info.Size()) != t.size || uint32(info.ModTime().Unix()) != t.modified)
}

// readIndex returns the files in a checkout's index, sorted by path, as gitformat-index(5) lays it out. We don't ask
// git, because a repository's own settings can make it run any program.
func (c *checkout) readIndex() (files []trackedFile, ok bool) {
	file := child(c.own, "index")
	index, ok := readFile(file, maxIndex)
	if !ok || len(index) < 12 || index[:4] != "DIRC" {
		return nil, !exists(file)
	}
	const modifiedAt, sizeAt, statBytes, extended = 8, 36, 40, 0x40
	hashBytes := 20
	if config, _ := readFile(child(c.common, "config"), maxGitFile); strings.Contains(config, "= sha256") {
		hashBytes = 32
	}
	version, count := numberAt(index, 4), numberAt(index, 8)
	rest, previous := index[12:], ""
	for range count {
		start := statBytes + hashBytes + 2
		if len(rest) < start+2 {
			return nil, false
		}
		if rest[start-2]&extended != 0 {
			start += 2
		}
		kept := 0
		if version == 4 {
			dropped, size := offsetNumber(rest[start:])
			kept, start = len(previous)-dropped, start+size
		}
		length := strings.IndexByte(rest[start:], 0)
		if length < 0 || kept < 0 || version > 4 {
			return nil, false
		}
		previous = previous[:kept] + rest[start:start+length]
		files = append(files, trackedFile{previous, numberAt(rest, modifiedAt), numberAt(rest, sizeAt)})
		end := start + length + 1
		if version < 4 {
			end = (end + 7) &^ 7
		}
		rest = rest[min(end, len(rest)):]
	}
	// A split index keeps most of its entries in another file.
	return files, !strings.HasPrefix(rest, "link")
}

func numberAt(data string, at int) uint32 { return binary.BigEndian.Uint32([]byte(data[at : at+4])) }

// offsetNumber reads git's number of varying width, of which a path's length needs three bytes at most.
func offsetNumber(data string) (value, size int) {
	for size < min(len(data), 3) {
		b := data[size]
		value, size = value<<7|int(b&0x7f), size+1
		if b&0x80 == 0 {
			break
		}
		value++
	}
	return value, size
}
