package mask

import (
	"path"
	"slices"
	"strings"
)

// passwordFlags are the flags by which a program takes a password, where the flag's name does not say so.
func passwordFlags(program string) string {
	switch program {
	case "mongo", "mongosh", "mongodump", "mongorestore", "mongoimport", "mongoexport", "cqlsh", "useradd", "usermod", "unlock-keychain", "create-keychain":
		return "-p"
	case "sqlcmd", "osql", "bcp", "zip", "unzip", "ipmitool", "mosquitto_pub", "mosquitto_sub":
		return "-P"
	case "ldapsearch", "ldapadd", "ldapmodify", "ldapdelete", "ldapwhoami", "add-generic-password", "add-internet-password":
		return "-w"
	case "ldappasswd":
		return "-w -s -a"
	case "ssh-keygen":
		return "-N -P"
	case "openssl":
		return "-k"
	case "redis-cli", "valkey-cli":
		return "-a"
	case "ConvertTo-SecureString":
		return "-String"
	}
	return ""
}

// programArguments knows where common programs take a password. Any word may be the program, as wrappers can come first.
func programArguments(words []string) (found []argument) {
	program, flags, hasUser := "", "", false
	for i, word := range words {
		name := strings.TrimSuffix(path.Base(word), ".exe")
		if own := passwordFlags(name); own != "" || among(name, "sqlplus sql rman expdp impdp sqlldr connect conn smbclient rpcclient lftp curl http https xh 7z 7za rar unrar mysql mysqldump mariadb sshpass") {
			program, flags = name, own
		}
		hasUser = hasUser || among(word, "-u -U --user --username")
		if offset, ok := passwordInWord(program, words[max(0, i-1)], word); ok {
			found = append(found, argument{index: i, offset: offset, secrecy: password})
		} else if i > 0 && !isFlag(word) && (among(words[i-1], flags) || (hasUser || program == "sshpass") && among(words[i-1], "-p -P") && strong(word)) {
			found = append(found, argument{index: i, secrecy: password})
		}
		if operand := passwordOperand(name, words[:i], words[i+1:min(len(words), i+12)]); operand >= 0 {
			found = append(found, argument{index: i + 1 + operand, secrecy: password})
		}
	}
	return found
}

// passwordInWord finds a password that shares its argument with a flag or a user.
func passwordInWord(program, before, word string) (offset int, ok bool) {
	after := func(separator string) (int, bool) {
		user, _, ok := strings.Cut(word, separator)
		return len(user) + 1, ok && user != "" && every(user, func(c byte) bool { return nameByte(c) || oneOf(c, `@\/=`) })
	}
	switch {
	case strings.HasPrefix(word, "pass:") && isFlag(before):
		return len("pass:"), true
	case strings.HasPrefix(word, "/") && strings.Contains(word, ":"): // /pass:PASSWORD on Windows
		flag, _, _ := strings.Cut(word[1:], ":")
		return len(flag) + len("/:"), every(flag, letter) && classify(flag) == password || flag == "p" && strings.HasPrefix(before, "/u:")
	case among(program, "redis-cli valkey-cli"): // ACL SETUSER ann >PASSWORD
		return len(">"), strings.HasPrefix(word, ">")
	case among(program, "7z 7za rar unrar mysql mysqldump mariadb"):
		return len("-p"), strings.HasPrefix(word, "-p")
	case among(program, "smbclient rpcclient") && (among(before, "-U --user") || strings.HasPrefix(word, "-U") || strings.HasPrefix(word, "--user=")):
		return after("%")
	case program == "lftp" && before == "-u":
		return after(",")
	case program == "curl" && among(before, "-u --user"), among(before, "-u --user --auth") && strong(word[strings.IndexByte(word, ':')+1:]), among(program, "http https xh") && among(before, "-a --auth"):
		return after(":")
	case among(program, "sqlplus rman expdp impdp sqlldr") && !strings.Contains(word, "@") && (before == program || among(before, "-s -S -L target")):
		return after("/")
	}
	return 0, false
}

// passwordOperand returns which of the words after a program or a subcommand is a password, or -1.
func passwordOperand(name string, before, after []string) int {
	nth := func(wanted ...int) int {
		var operands []int
		for i, word := range after {
			if !isFlag(word) && !strings.HasPrefix(word, "/add") && (i == 0 || !among(after[i-1], "-C -r")) {
				operands = append(operands, i)
			}
		}
		if !slices.Contains(wanted, len(operands)) {
			return -1
		}
		return operands[len(operands)-1]
	}
	has := func(letter string) bool {
		return slices.ContainsFunc(after, func(word string) bool { return isFlag(word) && strings.Contains(word, letter) })
	}
	previous := ""
	if len(before) > 0 {
		previous = before[len(before)-1]
	}
	switch name {
	case "htpasswd", "mosquitto_passwd":
		if has("b") && has("n") {
			return nth(2)
		} else if has("b") {
			return nth(3)
		}
	case "AUTH", "auth":
		redis := slices.ContainsFunc(before[max(0, len(before)-12):], func(word string) bool { return among(path.Base(word), "redis-cli valkey-cli") })
		if last := nth(1, 2); last >= 0 && (redis || previous == "cf" || name == "AUTH" && len(before) == 0 && passwordLike(after[last])) {
			return last
		}
	case "add_user", "change_password", "authenticate_user", "wpa_passphrase":
		return nth(2)
	case "ConvertTo-SecureString":
		return nth(1)
	case "user":
		if last := nth(2); last >= 0 && (previous == "net" || len(before) == 0 && strong(after[last])) { // the second is FTP's
			return last
		}
	case "use":
		if previous == "net" {
			return slices.IndexFunc(after, func(word string) bool { return strong(word) && !strings.ContainsAny(word, `\/:`) })
		}
	case "login", "unlock", "passwd":
		last := nth(1)
		if last < 0 || assignment(after[last]) > 0 {
			return -1
		}
		if among(previous, "vault openssl bw") && passwordLike(after[last]) || name == "login" && last == 0 && random(after[0]) && every(after[0], identifier) {
			return last
		}
	}
	return -1
}

// runsSomething reports whether a word is a well-known command, which no doubt about a secret may hide.
func runsSomething(word string) bool {
	word = strings.TrimPrefix(word, "!")
	return isShell(word) || interprets(word) || among(word, "rm rmdir mv cp dd ln ls id cat tee echo env exec xargs find sed awk tar shred mkfs chmod chown "+
		"curl wget nc ncat ssh scp rsync sudo su reboot shutdown halt poweroff kill pkill killall systemctl crontab whoami uname base64 "+
		"git gh docker kubectl helm terraform aws gcloud az npm npx pip make deploy psql mysql sqlite3 DROP DELETE TRUNCATE UPDATE GRANT drop delete truncate")
}
