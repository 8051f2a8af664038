package markdown

import (
	"bytes"
	"strings"

	"github.com/yuin/goldmark/ast"
	table "github.com/yuin/goldmark/extension/ast"

	"github.com/countersign-bot/countersign/review/wordlist"
)

// maxDivider is the length up to which a run of dashes is taken for a divider.
const maxDivider = 80

// languages may follow a code fence without being shown. Any other word there could be part of the message.
const languages = `bash bat c c# c++ cmd console cpp cs csharp css csv dart diff docker dockerfile elixir env go golang graphql groovy
haskell hcl html http ini java javascript js json jsonc jsonl jsx kotlin log lua make makefile markdown md mermaid nginx nix none
patch perl php plain plaintext powershell proto protobuf ps1 py python r rb ruby rs rust scala scss sh shell sql svelte swift
terraform text tf toml ts tsx txt typescript vue xml yaml yml zig zsh`

// bringOut adds to a tree the text that Markdown would leave undrawn.
func bringOut(node ast.Node, source []byte) {
	for child := node.FirstChild(); child != nil; {
		next := child.NextSibling() // The child may be replaced.
		bringOut(child, source)
		child = next
	}
	parent := node.Parent()
	switch node := node.(type) {
	case *ast.Text:
		// A backslash at the end of a line also ends a path, or goes on with a command.
		if node.HardLineBreak() && bytes.HasPrefix(source[node.Segment.Stop:], []byte(`\`)) {
			node.Segment.Stop++
		}
	case *ast.AutoLink:
		// Angle brackets around anything but a web address may be code, as in vector<std::string>.
		if node.Pos() >= 0 && source[node.Pos()] == '<' && !bytes.HasPrefix(node.Label(source), []byte("http")) {
			parent.InsertBefore(parent, node, ast.NewString([]byte("<")))
			parent.InsertAfter(parent, node, ast.NewString([]byte(">")))
		}
	case *ast.FencedCodeBlock:
		if node.Info == nil {
			return
		}
		if info := node.Info.Segment.Value(source); node.Lines().Len() == 0 || !wordlist.Has(languages, strings.ToLower(string(info))) {
			parent.InsertBefore(parent, node, paragraphFor(node, info))
		}
	case *ast.ThematicBreak:
		// Marks with spaces between them may be a schedule, as in * * * * *.
		if marks := bytes.TrimSpace(restOfLine(source, node.Pos())); len(marks) > maxDivider || bytes.ContainsAny(marks, " \t") {
			parent.ReplaceChild(parent, node, paragraphFor(node, marks))
		}
	case *table.TableCell:
		if node.NextSibling() != nil || node.Lines().Len() == 0 {
			return
		}
		if spare := bytes.Trim(restOfLine(source, node.Lines().At(0).Stop), " \t\r|"); len(spare) > 0 {
			node.AppendChild(node, ast.NewString(append([]byte(" | "), spare...)))
		}
	}
}

// paragraphFor is a plain text that stands where a block does.
func paragraphFor(block ast.Node, text []byte) ast.Node {
	paragraph := ast.NewParagraph()
	paragraph.SetBlankPreviousLines(block.HasBlankPreviousLines())
	block.SetBlankPreviousLines(false)
	paragraph.AppendChild(paragraph, ast.NewString(text))
	return paragraph
}

func restOfLine(source []byte, from int) []byte {
	rest, _, _ := bytes.Cut(source[min(max(from, 0), len(source)):], []byte("\n"))
	return rest
}
