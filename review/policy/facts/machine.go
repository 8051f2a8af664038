package facts

import (
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/review/policy/place"
)

const (
	serviceManagers wordSet = "systemctl service launchctl rc-service supervisorctl sc nginx apachectl"
	diskViewers     wordSet = "lsblk blkid findmnt smartctl mount umount udevadm iostat dumpe2fs lsof eject"
	systemTrees     wordSet = "bin boot etc lib lib64 sbin usr var"
)

// rawDisk matches the devices of disks and partitions, and the file that crashes the kernel.
var rawDisk = lazyPattern(`^/dev/((s|h|v|xv)d[a-z]|nvme\d|mmcblk\d|r?disk|md[\d/]|dm-\d|loop\d|mapper/|zvol/|a?da\d|nbd\d|mtd|k?mem$)|^/proc/sysrq-trigger$`)

func namesDisk(text string) bool {
	return (strings.HasPrefix(text, "/dev/") || strings.HasPrefix(text, "/proc/")) && rawDisk().MatchString(text)
}

// harmsMachine flags what is destructive because of its target, whichever program does it.
func (c *call) harmsMachine() {
	onDisk := slices.ContainsFunc(c.Paths, func(p place.Path) bool { return namesDisk(p.Text) })
	looks := c.ReadOnly || c.listing || diskViewers.has(c.program) || wordSet("info list print status show").hasAny(c.operands)
	if onDisk && !looks || slices.ContainsFunc(wordTexts(c.source.Writes), namesDisk) {
		c.flag(tearsDown)
	}
	outside := c.script.leavesWorkspace(c.Paths)
	switch p := c.program; {
	case (p == "rm" || p == "unlink") && outside:
		c.flag(deletesOutside)
	case p == "mv" && slices.Contains(c.operands, "/dev/null"),
		p == "cp" && c.operand(0) == "/dev/null",
		(p == "scp" || p == "rsync") && len(c.operands) > 1 && isRemoteSystemPath(c.operands[len(c.operands)-1]):
		c.flag(deletesData)
	case wordSet("chmod chown chgrp setfacl").has(p) && c.has("-R --recursive") && outside,
		strings.HasPrefix(p, "ip") && strings.Contains(p, "tables") && wordSet("-F -X --flush").hasAny(c.args),
		wordSet("init telinit").has(p) && wordSet("0 1 6").has(c.operand(0)),
		wordSet("ip ifconfig ufw").has(p) && wordSet("down disable").hasAny(c.operands),
		serviceManagers.has(p) && wordSet("mask unload bootout quit isolate").hasAny(c.operands),
		p == "kill" && len(c.args) > 0 && wordSet("1 -1").has(c.args[len(c.args)-1]), p == "killall5":
		c.flag(disruptsMachine)
	}
}

// isRemoteSystemPath recognises a destination such as web:/etc/passwd.
func isRemoteSystemPath(operand string) bool {
	_, file, remote := strings.Cut(operand, ":/")
	top, rest, _ := strings.Cut(file, "/")
	return remote && !strings.HasPrefix(file, "/") && (file == "" || systemTrees.has(top) && !strings.HasPrefix(rest, "tmp") && !strings.HasPrefix(rest, "www"))
}
