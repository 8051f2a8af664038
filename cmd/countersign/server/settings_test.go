package server

import (
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

func envFile(t *testing.T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "countersign.env")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestTheExampleExplainsEverySetting(t *testing.T) {
	example, err := ReadText("../../../config.example.env")
	if err != nil {
		t.Fatal(err)
	}
	values, err := readEnvFile(envFile(t, regexp.MustCompile(`(?m)^#`+EnvPrefix).ReplaceAllString(example, EnvPrefix)))
	if err != nil {
		t.Fatal(err)
	}
	t.Setenv("COUNTERSIGN_GATE_CREDENTIAL_GITHUB", values["COUNTERSIGN_GATE_CREDENTIAL_GITHUB"])
	if got, want := slices.Sorted(maps.Keys(values)), slices.Sorted(slices.Values(SettingNames())); !slices.Equal(got, want) {
		t.Fatalf("the example has\n%v\nand the settings are\n%v", got, want)
	}
}

func TestAnEnvFileReadsTheSameHoweverItWasSaved(t *testing.T) {
	const clean = "COUNTERSIGN_LISTEN=:80\nCOUNTERSIGN_SECRET='a $B #c'\n"
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	want := map[string]string{"COUNTERSIGN_LISTEN": ":80", "COUNTERSIGN_SECRET": "a $B #c"}
	for _, content := range []string{
		clean, "\uFEFF" + clean, utf16, strings.ReplaceAll(clean, "\n", "\r\n"),
		"\n# a comment\n  export countersign_listen = :80  \n\nCOUNTERSIGN_SECRET='a $B #c' # costs $5",
	} {
		if got, err := readEnvFile(envFile(t, content)); err != nil || !maps.Equal(got, want) {
			t.Errorf("%q gave %v, %v", content, got, err)
		}
	}
}

func TestADoubtfulEnvFileNamesItsLineAndNoSecret(t *testing.T) {
	for _, line := range []string{
		`COUNTERSIGN_SECRET="hunter2`, "hunter2", "COUNTERSIGN_SECRET=hunter2$X", "COUNTERSIGN_SECRET=hunter2$X # a note",
		`COUNTERSIGN_DATA_DIR="C:\new\hunter2"`, "COUNTERSIGN_LISTEN=hunter2",
	} {
		_, err := readEnvFile(envFile(t, "COUNTERSIGN_LISTEN=:80\n"+line+"\n"))
		if err == nil || !strings.Contains(err.Error(), "line 2") || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s gave %v", line, err)
		}
	}
}

func TestOnATerminalTheFirstStartPrintsWorkingCredentials(t *testing.T) {
	t.Setenv("COUNTERSIGN_DATA_DIR", t.TempDir())
	t.Setenv("COUNTERSIGN_LISTEN", "127.0.0.1:0")
	s, err := LoadSettings()
	if err != nil {
		t.Fatal(err)
	}
	srv, err := New(t.Context(), s, "test")
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = srv.abandon() }()
	welcome, err := srv.bootstrap(t.Context(), true)
	lines := regexp.MustCompile(`(?s)COUNTERSIGN_KEY=(\S+).*COUNTERSIGN_TOKEN=(\S+).*/signin/(\S+)`).FindStringSubmatch(welcome)
	if lines == nil {
		t.Fatalf("got %q, %v", welcome, err)
	}
	agent, _ := srv.Identity().Authenticate(t.Context(), lines[1])
	person, _ := srv.Identity().Authenticate(t.Context(), lines[2])
	signsIn, _ := srv.Identity().PeekLink(t.Context(), lines[3])
	if again, _ := srv.bootstrap(t.Context(), true); agent.Name() != "instance" || person.Name() != "admin" || signsIn != "admin" || again != "" {
		t.Fatalf("they stand for %q, %q and %q, and a second start prints %q", agent.Name(), person.Name(), signsIn, again)
	}
}
