package facts

import (
	"strings"
)

const (
	fileWriters wordSet = "mkdir touch cp mv rm rmdir tee chmod chown chgrp ln install unlink patch"
	archivers   wordSet = "tar zip unzip 7z rsync scp cpio"
	hostTools   wordSet = `sudo doas su pkexec systemctl service launchctl mount umount reboot shutdown halt poweroff crontab at
		apt apt-get dpkg yum dnf apk pacman brew snap useradd usermod userdel passwd iptables nft ufw sysctl modprobe
		kill pkill killall chroot nsenter docker podman docker-compose nerdctl`
	wipers wordSet = "shred srm wipefs blkdiscard fdisk sfdisk parted mkswap mke2fs diskpart dropdb dropuser rimraf"
)

// classify recognises the program. One that it does not know is a change of unknown reach, and is judged by its words.
func (c *call) classify(guess bool) {
	if hostTools.has(c.program) {
		c.Needs = append(c.Needs, needHost)
	}
	if file := c.source.Words[0].Text; strings.Contains(file, "/") {
		c.runsFile(file)
		if !guess {
			c.runsWritten(file, !strings.Contains(strings.TrimSuffix(c.program, ".sh"), "."))
		}
	}
	switch {
	case c.describesItself():
		c.ReadOnly, c.Ordinary, c.Needs = !projectLoaders.has(c.program), true, nil
	case c.checksSyntax(), c.listsArchive():
		c.ReadOnly = true
	case c.servesScript(), c.reads(), c.runsAsGiven(), c.wraps(), c.perlSubstitutes():
	case c.interprets():
		c.Ordinary = c.Ordinary || c.runsOrdinaryTask()
	case c.program == "git":
		c.git()
	case c.downloads():
		c.download()
	case c.program == "apply_patch":
		c.appliesPatch()
	case c.program == "truncate" || c.program == "crontab" && c.has("-r"):
		c.writes = true
		c.flag(deletesData)
	case fileWriters.has(c.program):
		c.changesFiles()
	case wipers.has(c.program) && len(c.args) == 1 && wordSet("--help --version -l --list").has(c.args[0]):
	case wipers.has(c.program) || strings.HasPrefix(c.program, "newfs") || strings.HasPrefix(c.program, "mkfs") ||
		c.program == "format" && strings.HasSuffix(c.operand(0), ":") || c.program == "rd" && wordSet("/s /S").hasAny(c.args) ||
		c.program == "dd" && strings.Contains(c.Command.Text, " of="):
		c.flag(tearsDown)
	default:
		c.builds()
		c.operates(guess)
		c.Ordinary = c.Ordinary || c.runsOrdinaryTask() || c.asksUnknownForUsage()
		c.StatusRead = c.readsStatus()
	}
}
