package cli

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"
	"unicode"
	"unicode/utf16"

	"golang.org/x/term"

	"github.com/countersign-bot/countersign/adapters/webhook"
	"github.com/countersign-bot/countersign/review/clip"
	"github.com/countersign-bot/countersign/review/visible"
)

// remark writes one line to standard error. Nothing in it can drive the terminal or start another line.
func remark(format string, args ...any) {
	fmt.Fprintln(os.Stderr, visible.Line(fmt.Sprintf(format, args...)))
}

// printLine is remark for standard output.
func printLine(format string, args ...any) error {
	return printText(visible.Line(fmt.Sprintf(format, args...)) + "\n")
}

// printText writes text that is already safe for a terminal.
func printText(text string) error {
	_, err := os.Stdout.WriteString(text)
	return err
}

// printJSON writes a value as the API would. Invisible characters become JSON escapes,
// which a program reads back unchanged.
func printJSON[T any](value *T) error {
	var encoded bytes.Buffer
	if err := webhook.Encode(&encoded, value); err != nil {
		return err
	}
	var safe strings.Builder
	for _, r := range encoded.String() {
		if r == '\n' || unicode.IsPrint(r) {
			safe.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&safe, `\u%04x`, unit)
		}
	}
	return printText(safe.String())
}

// printList prints a table, and says so if a cursor shows that the list goes on.
// Put free text last, where it can't pass for another column.
func printList(rows [][]string, next string) error {
	err := printTable(rows)
	if next != "" {
		remark("There are more. Raise --limit, or give 0 for all.")
	}
	return err
}

// abridged cuts text to a number of code points, and says how many it left out.
func abridged(text string, most int) string {
	if head, tail := clip.Split(text, most, clip.InRunes); tail != "" {
		return fmt.Sprintf("%s%s (+%d)", head, clip.Mark, clip.InRunes(tail))
	}
	return text
}

func localTime(t time.Time) string { return t.Local().Format("2006-01-02 15:04 MST") }

func isTerminal(file *os.File) bool { return term.IsTerminal(int(file.Fd())) }

// atTerminal reports whether a person can type a reply.
func atTerminal() bool { return isTerminal(os.Stdin) }

// confirm asks a person at a terminal whether to go on. A script has said so with its flags.
func confirm(ctx context.Context, question string) error {
	if !atTerminal() {
		return nil
	}
	fmt.Fprint(os.Stderr, visible.Line(question)+" [y/N] ")
	typed := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(os.Stdin).ReadString('\n')
		typed <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case reply := <-typed:
		if reply == "y" || reply == "yes" {
			return nil
		}
	case <-ctx.Done():
	}
	return errors.New("not confirmed, so nothing was answered")
}
