package facts

import (
	"path"
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/review/policy/shell"
)

const (
	fileWriters wordSet = "mkdir touch cp mv rm rmdir tee chmod chown chgrp ln install unlink patch"
	archivers   wordSet = "tar zip unzip 7z rsync scp cpio"
	hostTools   wordSet = `sudo doas su pkexec systemctl service launchctl mount umount reboot shutdown halt poweroff crontab at
		apt apt-get dpkg yum dnf apk pacman brew snap useradd usermod userdel passwd iptables nft ufw sysctl modprobe
		kill pkill killall chroot nsenter docker podman docker-compose nerdctl`
	wipers wordSet = "shred srm wipefs blkdiscard fdisk sfdisk parted mkswap dropdb dropuser rimraf"
)

// classify recognises the program. One that it does not know stays a change of unknown reach.
func (c *call) classify() {
	if hostTools.has(c.program) {
		c.Needs = append(c.Needs, needHost)
	}
	if strings.Contains(c.source.Words[0].Text, "/") {
		c.runsFile(c.source.Words[0].Text)
	}
	switch {
	case c.reads(), c.wraps(), c.interprets():
	case c.program == "git":
		c.git()
	case c.program == "curl" || c.program == "wget":
		c.download()
	case c.program == "apply_patch":
		c.appliesPatch()
	case c.program == "truncate" || c.program == "crontab" && c.has("-r"):
		c.writes = true
		c.flag(deletesData)
	case fileWriters.has(c.program):
		c.changesFiles()
	case wipers.has(c.program) || strings.HasPrefix(c.program, "mkfs") ||
		c.program == "dd" && strings.Contains(c.Command.Text, " of="):
		c.flag(tearsDown)
	default:
		c.builds()
		c.operates()
	}
}

func (c *call) changesFiles() {
	c.writes = true
	c.deep = c.program == "mv" || c.program == "ln" || c.has("-r -R -a --recursive --archive") && c.program != "tee"
	switch c.program {
	case "rm":
		if c.has("-r -R -f --recursive --force") || slices.ContainsFunc(c.Command.Globs, mayBecomeFlag) {
			c.flag(forcedDelete)
		}
		c.Ordinary = len(c.Command.Globs) == 0
	case "cp", "mv":
		// A link could lead a later edit out of the workspace.
		c.Ordinary = !c.has("-s -l --symbolic-link --link")
		c.nameCopies()
	case "mkdir", "touch", "rmdir":
		c.Ordinary = true
	case "chmod":
		c.Ordinary = len(c.args) > 1 && (c.args[0] == "+x" || c.args[0] == "u+x") && !c.deep
	}
}

// nameCopies adds what the sources would be called if the last operand is a folder.
func (c *call) nameCopies() {
	for i := 0; i < len(c.operands)-1; i++ {
		name := c.operands[len(c.operands)-1] + "/" + path.Base(c.operands[i])
		c.files = append(c.files, shell.Word{Text: name, Glob: slices.Contains(c.Command.Globs, c.operands[i])})
	}
}

// appliesPatch names the files of a patch that Codex sends through the shell.
func (c *call) appliesPatch() {
	patch := strings.Join(c.args, "\n")
	if c.source.Input != nil {
		patch += "\n" + c.source.Input.Text
	}
	c.writes, c.files = true, nil
	for _, file := range patchFiles(patch) {
		c.files = append(c.files, shell.Word{Text: file})
	}
}
