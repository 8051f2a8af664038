package policy

import (
	"bytes"
	_ "embed"
	"strconv"
	"strings"

	"github.com/countersign-bot/countersign/review/policy/place"
)

//go:embed starter.yaml
var starter []byte

// Starter returns the policy that is in force until another is applied. It closes dataDir, which
// should be absolute, to agents.
func Starter(dataDir string) []byte {
	const marker = "        # DATA_DIR\n"
	var line string
	if dir := place.Resolve("", dataDir); dir != "." && dir != "/" {
		for strings.HasPrefix(dir, "../") {
			dir = dir[len("../"):]
		}
		line = "        - " + strconv.Quote(place.Escape(dir)+"/**") + "\n"
	}
	return bytes.Replace(starter, []byte(marker), []byte(line), 1)
}
