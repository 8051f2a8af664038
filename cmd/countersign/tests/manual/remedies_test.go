package manual_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var (
	// readByPeople holds the code whose words reach the web page or chat.
	readByPeople = []string{"review", "bot", "adapters/web", "adapters/slack", "adapters/discord"}
	// notRead is beneath those: the operator's upkeep, what knows the commands of agents, and a store.
	notRead = []string{"review/upkeep", "review/replay", "review/survey", "review/mask", "review/policy/facts", "review/policy/shell", "review/unsent"}

	shellCommand = regexp.MustCompile("(?:^\"|[`>])(countersign [a-z]+(?: [a-z]+)?)|[a-z] [(`]?(--[a-z]{3,})")
	// withoutControl begins the commands that no page can stand in for.
	withoutControl = []string{"countersign doctor", "countersign serve", "countersign audit", "countersign hook", "countersign ask"}
	// standing gives, by file, a command that is shown where the page is out of reach, or is no command.
	standing = map[string][]string{
		"adapters/web/site.go":                     {"countersign answer"},
		"adapters/web/templates/pages/signin.html": {"countersign person link"},
		"bot/card/backlog.go":                      {"countersign activity", "countersign inbox"},
		"review/ledger/keyring.go":                 {"countersign keys v"},
	}
)

// A command belongs in the Terminal of a refuse.Fix.
func TestThePageAndChatPrescribeNoShellCommand(t *testing.T) {
	t.Chdir("../../../..")
	for _, folder := range readByPeople {
		err := filepath.WalkDir(folder, func(path string, entry fs.DirEntry, err error) error {
			path = filepath.ToSlash(path)
			switch {
			case err != nil:
				return err
			case entry.IsDir() && (slices.Contains(notRead, path) || strings.Contains(entry.Name(), "test")):
				return fs.SkipDir
			case strings.HasSuffix(path, ".html"):
				text, err := os.ReadFile(path)
				checkForCommands(t, path, string(text))
				return err
			case strings.HasSuffix(path, ".go") && !strings.HasSuffix(path, "_test.go"):
				return checkSource(t, path)
			}
			return nil
		})
		if err != nil {
			t.Fatal(err)
		}
	}
}

func checkSource(t *testing.T, path string) error {
	file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.SkipObjectResolution)
	if err != nil {
		return err
	}
	forTerminal := map[ast.Node]bool{}
	ast.Inspect(file, func(node ast.Node) bool {
		switch node := node.(type) {
		case *ast.CompositeLit:
			forTerminal[fieldOf(node, "Terminal")] = true
		case *ast.BasicLit:
			checkForCommands(t, path, node.Value)
		case *ast.SelectorExpr:
			if from, ok := node.X.(*ast.Ident); ok && from.Name == "refuse" && node.Sel.Name == "From" && !strings.HasPrefix(path, "review/") {
				t.Errorf("%s calls refuse.From, which words a refusal for a terminal. Call refuse.OnPage.", path)
			}
		}
		return !forTerminal[node]
	})
	return nil
}

func fieldOf(literal *ast.CompositeLit, name string) ast.Node {
	for _, element := range literal.Elts {
		if field, ok := element.(*ast.KeyValueExpr); ok {
			if key, ok := field.Key.(*ast.Ident); ok && key.Name == name {
				return field
			}
		}
	}
	return nil
}

func checkForCommands(t *testing.T, path, text string) {
	for _, match := range shellCommand.FindAllStringSubmatch(text, -1) {
		command := match[1] + match[2]
		begins := func(start string) bool { return strings.HasPrefix(command, start) }
		if !slices.ContainsFunc(withoutControl, begins) && !slices.ContainsFunc(standing[path], begins) {
			t.Errorf("%s prescribes %q to people on the page or in chat. Name the control there: refuse.Fix has a place for each.", path, command)
		}
	}
}
