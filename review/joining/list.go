package joining

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"net/mail"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/countersign-bot/countersign/review/clip"
	"github.com/countersign-bot/countersign/review/identity"
	"github.com/countersign-bot/countersign/review/input"
	"github.com/countersign-bot/countersign/review/mask"
	"github.com/countersign-bot/countersign/review/phrase"
	"github.com/countersign-bot/countersign/review/platform"
	"github.com/countersign-bot/countersign/review/plural"
	"github.com/countersign-bot/countersign/review/refuse"
)

// The limits on a list of people.
const (
	MaxPeople    = 200
	MaxListBytes = 256 << 10
)

// Entry is one person of a list.
type Entry struct {
	// Where says which one it is, as in "line 3".
	Where   string
	Name    string
	Details identity.PersonEdit
}

// List is several people to add.
type List struct {
	Entries []Entry
	// Warnings say what of a text was not read.
	Warnings []string
}

// Faults collects what is wrong with the entries of a list.
type Faults []string

// Add notes the fault of an entry.
func (f *Faults) Add(where string, err error) {
	if err != nil {
		*f = append(*f, where+": "+err.Error())
	}
}

// Err is the refusal of a list with faults, or nil.
func (f Faults) Err() error {
	const most = 20
	if len(f) == 0 {
		return nil
	}
	listed := strings.Join(f[:min(len(f), most)], "\n")
	if len(f) > most {
		listed += "\nand " + plural.Count(len(f)-most, "more error")
	}
	return refuse.Invalid("Nobody was added. Correct the list, and send it again.\n%s", listed)
}

// CheckSize refuses a list that is empty or too long.
func CheckSize(people int) error {
	switch {
	case people == 0:
		return refuse.Invalid("The list names nobody. Give one person on each line: name, email, teams.")
	case people > MaxPeople:
		return refuse.Invalid("The list has more than %d people, which is the limit for one change. Split it.", MaxPeople)
	}
	return nil
}

// The columns of a list. Each chat platform's name is one too.
const (
	columnName  = "name"
	columnEmail = "email"
	columnTeams = "teams"
	columnAdmin = "admin"
	// columnOther is any that we have no use for.
	columnOther = "-"
)

type row struct {
	line  int
	cells []string
}

// ReadList reads people from CSV, or from lines pasted out of a spreadsheet. A row that names the columns makes
// all above it a title. Without one, each line is a name, and then any of an email address and teams.
func ReadList(text string, platforms platform.List) (List, error) {
	if len(text) > MaxListBytes {
		return List{}, refuse.With(refuse.CodeTooLarge, "The list is larger than %d KiB, which is the limit. Split it.", MaxListBytes>>10)
	}
	if err := input.Fit(input.Text("The list", text, MaxListBytes)); err != nil {
		return List{}, err
	}
	rows, header, err := readTable(strings.NewReplacer("\uFEFF", "", "\r\n", "\n", "\r", "\n", "\u00A0", " ").Replace(text), platforms)
	if err != nil {
		return List{}, err
	}
	if err := CheckSize(len(rows)); err != nil {
		return List{}, err
	}
	var faults Faults
	var list List
	read := looseEntry
	if header.cells != nil {
		columns, err := columnsOf(header, platforms)
		if faults.Add(fmt.Sprint("line ", header.line), err); err != nil {
			return List{}, faults.Err()
		}
		list.Warnings = unread(header, columns, platforms)
		read = func(cells []string) (Entry, error) { return entryUnder(columns, cells) }
	}
	for _, r := range rows {
		entry, err := read(r.cells)
		entry.Where = fmt.Sprint("line ", r.line)
		faults.Add(entry.Where, err)
		list.Entries = append(list.Entries, entry)
	}
	return list, faults.Err()
}

// readTable takes the separator under which a row names the columns, or else the first that the text has.
func readTable(text string, platforms platform.List) (rows []row, header row, err error) {
	separators := []rune{'\t', ',', ';'}
	for _, separator := range separators {
		rows, err := readRows(text, separator)
		i := slices.IndexFunc(rows, func(r row) bool {
			return slices.ContainsFunc(r.cells, func(cell string) bool { return columnOf(cell, platforms) == columnName })
		})
		if i >= 0 && (len(rows[i].cells) > 1 || separator == ';') {
			return rows[i+1:], rows[i], err
		}
	}
	first := slices.IndexFunc(separators, func(r rune) bool { return strings.ContainsRune(text, r) })
	rows, err = readRows(text, separators[max(first, 0)])
	return rows, row{}, err
}

// readRows leaves out empty rows, comments, code fences and a spreadsheet's sep= line. With an error, it gives the rows before that.
func readRows(text string, separator rune) (rows []row, err error) {
	reader := csv.NewReader(strings.NewReader(text))
	reader.Comma, reader.Comment, reader.FieldsPerRecord, reader.LazyQuotes, reader.TrimLeadingSpace = separator, '#', -1, true, separator != '\t'
	for {
		cells, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return rows, nil
		} else if err != nil {
			return rows, refuse.Invalid("The list can't be read: %v. Save it as CSV again.", err)
		}
		for i := range cells {
			cells[i] = strings.TrimSpace(cells[i])
		}
		if line, _ := reader.FieldPos(0); strings.Join(cells, "") != "" && !strings.HasPrefix(cells[0], "sep=") && !strings.HasPrefix(cells[0], "```") {
			rows = append(rows, row{line, cells})
		}
	}
}

// columnOf is the column that a heading names, however it is spelled, or empty.
func columnOf(heading string, platforms platform.List) string {
	letters := func(text string) string {
		return strings.ToLower(strings.Join(strings.FieldsFunc(text, func(r rune) bool { return !unicode.IsLetter(r) }), ""))
	}
	switch word := letters(heading); word {
	case columnName, "fullname", "displayname":
		return columnName
	case columnEmail, "emailaddress", "mail":
		return columnEmail
	case columnTeams, "team":
		return columnTeams
	case columnAdmin:
		return columnAdmin
	default:
		for _, on := range platforms {
			if word == on.Name || word == letters(on.IDField()) || word == letters(on.IDLabel()) {
				return on.Name
			}
		}
	}
	return ""
}

func columnsOf(header row, platforms platform.List) ([]string, error) {
	columns := make([]string, len(header.cells))
	for i, heading := range header.cells {
		switch columns[i] = columnOf(heading, platforms); {
		case heading == "":
		case columns[i] == "":
			columns[i] = columnOther
		case slices.Contains(columns[:i], columns[i]):
			return nil, fmt.Errorf("two columns give the %s. Keep one", columns[i])
		}
	}
	return columns, nil
}

// unread warns of the columns that are passed over, since one of them may be misspelt.
func unread(header row, columns []string, platforms platform.List) []string {
	var others []string
	for i, heading := range header.cells {
		if columns[i] == columnOther {
			others = append(others, strconv.Quote(clip.Line(mask.Text(heading), 40)))
		}
	}
	if others == nil {
		return nil
	}
	known := []string{columnName, columnEmail, columnTeams, columnAdmin}
	for _, on := range platforms {
		known = append(known, on.IDField())
	}
	return []string{fmt.Sprintf("Nothing was read from %s. The headings that count are %s.", clip.Line(phrase.List(others), 200), phrase.List(known))}
}

func entryUnder(columns, cells []string) (Entry, error) {
	e := Entry{Details: identity.PersonEdit{Accounts: platform.IDs{}}}
	for i, cell := range cells {
		switch {
		case cell == "", i < len(columns) && columns[i] == columnOther:
		case i >= len(columns) || columns[i] == "":
			return e, fmt.Errorf("%q is under no heading. Put several teams between double quotes, as in \"sre, finance\"", clip.Line(cell, 40))
		case columns[i] == columnName:
			e.Name = cell
		case columns[i] == columnEmail:
			e.Details.Email = new(cell)
		case columns[i] == columnTeams:
			e.Details.Teams = new(input.Teams(cell))
		case columns[i] == columnAdmin:
			word := strings.ToLower(cell)
			e.Details.Admin = new(slices.Contains([]string{"yes", "y", "true", "1", "x"}, word))
			if !*e.Details.Admin && !slices.Contains([]string{"no", "n", "false", "0"}, word) {
				return e, fmt.Errorf("admin is %q. Write yes or no, or leave it empty", clip.Line(cell, 40))
			}
		default:
			e.Details.Accounts[columns[i]] = cell
		}
	}
	return e, nil
}

// looseEntry reads a line that has no headings above it. It may begin as in a mail program: Name <address>.
func looseEntry(cells []string) (Entry, error) {
	e, teams := Entry{Name: cells[0]}, []string{}
	if address, err := mail.ParseAddress(cells[0]); err == nil && address.Name != "" {
		e.Name, e.Details.Email = address.Name, &address.Address
	}
	if strings.Contains(e.Name, "@") {
		return e, fmt.Errorf("%q is no name. Start each line with the name, and then give the email address", clip.Line(e.Name, 60))
	}
	for _, cell := range cells[1:] {
		switch {
		case !strings.Contains(cell, "@"):
			teams = append(teams, input.Teams(cell)...)
		case e.Details.Email != nil:
			return e, errors.New("it has two email addresses. Give each person a line of their own")
		case len(teams) > 0:
			return e, fmt.Errorf("%q stands between the name and the email address. Give name, email, teams, and put a name that has a comma between double quotes", clip.Line(teams[0], 40))
		default:
			e.Details.Email = new(cell)
		}
	}
	e.Details.Teams = &teams
	return e, nil
}
