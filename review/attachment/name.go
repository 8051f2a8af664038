package attachment

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"
	"unicode"

	"github.com/countersign-bot/countersign/review/clip"
	"github.com/countersign-bot/countersign/review/mask"
)

const (
	maxNameBytes = 100
	// maxSentNameBytes bounds the work of masking a name.
	maxSentNameBytes = 4096
)

// extensions are those that each type may keep; the first is added otherwise. Nothing runs or renders a file that ends so.
var extensions = map[string][]string{
	PNG:  {".png"},
	JPEG: {".jpg", ".jpeg"},
	Text: {".txt", ".log", ".json", ".yaml", ".yml", ".toml", ".tf", ".diff", ".patch"},
}

// plainName is the last part of a path, masked, in characters that mean nothing to a shell, a URL, markup or a header.
func plainName(sent string) string {
	name := mask.Text(clip.Words(sent[strings.LastIndexAny(sent, `/\`)+1:], maxSentNameBytes))
	name = strings.Join(strings.FieldsFunc(name, func(r rune) bool {
		shown := unicode.In(r, unicode.L, unicode.N, unicode.M) && !unicode.In(r, unicode.Other_Default_Ignorable_Code_Point, unicode.Variation_Selector)
		return !shown && !strings.ContainsRune("._-", r)
	}), "-")
	// Joining the parts may have made a token whole.
	name, _ = clip.Split(strings.TrimLeft(mask.Text(name), ".-"), maxNameBytes, clip.InBytes)
	return cmp.Or(strings.TrimRight(name, ".-"), "attachment")
}

func withExtension(name, mediaType string) string {
	extension := path.Ext(name)
	if lower := strings.ToLower(extension); slices.Contains(extensions[mediaType], lower) {
		return strings.TrimSuffix(name, extension) + lower
	}
	return name + extensions[mediaType][0]
}

// distinct numbers a name that an earlier file has, in any case.
func distinct(name string, earlier []File) string {
	extension, unique := path.Ext(name), name
	for n := 2; slices.ContainsFunc(earlier, func(f File) bool { return strings.EqualFold(f.Name, unique) }); n++ {
		unique = fmt.Sprintf("%s-%d%s", strings.TrimSuffix(name, extension), n, extension)
	}
	return unique
}
