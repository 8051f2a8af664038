package facts

import (
	"slices"
	"strings"
)

// The words by which any program, task, flag or tool says that it destroys.
const (
	// destroyingVerbs mean loss, whatever their object.
	destroyingVerbs wordSet = `delete del destroy drop purge wipe truncate terminate teardown erase expunge nuke obliterate annihilate shred
		zap zeroize rmdir rmtree rmrf rmi rmr rb forget flush unpublish yank deprecate undeploy deprovision decommission dismantle deregister
		unregister revoke drain evict shutdown poweroff reboot halt destructive irreversible luksformat reformat repartition
		eradicate scrap dispose undefine killall replant`
	// removingVerbs mean loss, unless their object is one of the trifles.
	removingVerbs wordSet = "remove rm prune uninstall reset clear discard unset unlink abandon trash rollback downgrade unsubscribe dedupe expire overwrite"
	trifles       wordSet = `cache caches tmp temp label labels assignee assignees reviewer reviewers reaction milestone dep deps dependency
		dependencies orphans duplicates breakpoint breakpoints screen terminal input field form selection filter filters
		highlight cursor zoom timer mocks comments background bg unused imports whitespace console debugger`
	// haltingVerbs mean loss or an outage when their object is one of the assets, or it is done by force.
	haltingVerbs wordSet = `stop kill disable deactivate suspend archive cancel detach disassociate cordon taint invalidate invalidation
		retire leave`
	// replacingVerbs are as often harmless, so they need an asset, or force.
	replacingVerbs wordSet = `clean cleanup format empty restore recreate reinit reinitialize reimage down fresh undo redo
		revert sanitize scrub zero gc`
	assets wordSet = `db dbs database databases schema table tables migrate migration migrations data eventdata index indexes indices
		collection bucket buckets volume volumes disk disks drive partition device pool backup backups snapshot snapshots
		cluster clusters instance instances vm vms node nodes computer service services stack infra namespace queue topic
		repo repository project projects account accounts user users subscription subscriptions feature features flag flags
		firewall prod production superblock history`
	// forcedVerbs replace what is there once they are forced.
	forcedVerbs wordSet = "push apply replace sync import checkout unlock upgrade"

	// figures turn a verb into something else: drag and drop, drop-shadow, purgecss.
	figures wordSet = "drag shadow css"
	// joinedObjects, like the assets, are written in one word with a verb: dropdb, userdel, lvremove, flushall.
	joinedObjects wordSet = "all auto fs lv vg pv dir file files group key keys host label tree"
	// joiningVerbs are long enough to be recognised inside any word: deletefile, bulkdelete.
	joiningVerbs wordSet = "delete destroy remove purge erase"
)

var destroyingPairs = wordPairs{
	{"tear shut", "down"}, {"power", "off"}, {"data", "loss"}, {"lose", "data"}, {"really", "mean"}, {"preserve", "root"}, {"close", "account"},
	{"migrate full", "refresh"}, {"schema", "load"}, {"key", "deletion"}, {haltingVerbs, "all"}, {"partition", "disk"},
	{"reinstall", "os"},
}

// The words by which it says that it mints or prints a credential.
const (
	credentialNouns wordSet = `secret secrets secretsmanager credential credentials creds password passwords passwd passphrase token authtoken
		accesstoken apikey apikeys pat jwt kubeconfig keychain keyring mnemonic totp otp sas presign signurl decrypt decryption unseal
		bearer impersonate keygen genkey genrsa genpkey reveal unmask unmasked unredacted`
	// A key is a credential with one of these before it, or when it is minted.
	keyKinds     wordSet = "api access private secret signing master account accounts auth admin root encryption license host service deploy"
	mintingVerbs wordSet = "create mint issue rotate roll regenerate renew reissue gen generate export"
	showingVerbs wordSet = "get show print view read dump display fetch pull retrieve describe cat new add refresh"
	// aboutCredentials name work on the subject that hands none out.
	aboutCredentials wordSet = `scan scanning scanner detect lint audit check validate verify count counter usage limit limits budget estimate
		cost price balance design strength policy`
)

var credentialPairs = wordPairs{
	{keyKinds, "key keys tokens"}, {"key keys tokens authorizations", mintingVerbs}, {"key keys tokens vault", showingVerbs},
	{"create mint issue get show print", "tokens"}, {"cert certs certificate certificates", "issue"}, {"acl", "bootstrap"}, {"auth", "create sign"},
	{"assume", "role"}, {"get", "login"}, {"login", "link ci"}, {"sign signed presigned", "url"}, {"seed recovery", "phrase codes"},
	{"connection", "string strings"}, {"connection db database", "url uri dsn"},
	{"print dump export", "env environment"}, {"env", "get pull export dump print"}, {"env environment", "vars variables"},
}

// The words after which a command's other words are data.
const (
	// textVerbs take prose or a pattern.
	textVerbs wordSet = `help explain man tldr echo printf say notify commit search grep egrep rg ag ack ask prompt chat completion completions
		pytest jest vitest can-i`
	// textPrograms do so too, but only as programs.
	textPrograms wordSet = `whatis whereis apropos pydoc perldoc logger notify-send ugrep locate findstr fzf sd select-string write-host write-output cowsay figlet
		vim vi nvim nano emacs code open less bat tput stty`
	// namingVerbs take names.
	namingVerbs wordSet = `get describe show read cat ls find inspect create add new init open close edit rename fix implement install i
		merge clone pull start restart up lint info why send generate g activate top wait test tests spec use fill`
	// nounVerbs take names too, unless they are nouns, as in "acme build delete 7".
	nounVerbs wordSet = "view list status log logs diff update set comment note push branch deploy build docs doc post checkout switch track port"
	testWords wordSet = "test tests spec"
)

func isLossVerb(word string) bool { return destroyingVerbs.has(word) || removingVerbs.has(word) }

// holdsVerb reports whether one of the verbs is in name, by itself or joined to its object.
func holdsVerb(name []string, verbs wordSet) bool {
	return slices.ContainsFunc(name, func(word string) bool { return verbs.has(word) || verbs.has(joinedVerb(word)) })
}

// joinedVerb returns the verb of a word such as dropdb or bulkdelete, if it has one.
func joinedVerb(word string) string {
	if len(word) < 4 || len(word) > 24 {
		return ""
	}
	for verb := range strings.FieldsSeq(string(joiningVerbs) + " drop del wipe nuke flush rm clear reset unregister") {
		object, ok := strings.CutPrefix(word, verb)
		if !ok {
			object, ok = strings.CutSuffix(word, verb)
		}
		// Two or three letters more are an ending or a prefix: deleted, destroying, undelete.
		if ok && (joinedObjects.has(object) || assets.has(object) || joiningVerbs.has(verb) && len(object) > 3 && !figures.has(object)) {
			return verb
		}
	}
	return ""
}

// onlyMentions reports whether a name speaks of a deed without doing it, as get_delete_status or TestDrop do.
func onlyMentions(name []string) bool {
	if len(name) < 2 || wordSet("and or then db database").hasAny(name) {
		return false
	}
	return wordSet("get describe list show check count").has(name[0]) && !destroyingVerbs.has(name[len(name)-1]) ||
		wordSet("is can has preview").has(name[0]) || testWords.has(name[0])
}

// destroysByName reports whether one name means loss. around holds all the words that it stands among.
func destroysByName(name, around []string, forced bool) bool {
	if onlyMentions(name) || len(name) <= 3 && figures.hasAny(name) && !assets.hasAny(name) {
		return false
	}
	switch {
	case holdsVerb(name, destroyingVerbs), destroyingPairs.anyIn(name):
		return true
	case holdsVerb(name, removingVerbs):
		return !trifles.hasAny(around) || assets.hasAny(around)
	case haltingVerbs.hasAny(name), replacingVerbs.hasAny(name):
		return assets.hasAny(around) || forced && !trifles.hasAny(around) || inOrder(name, "luks", "format")
	}
	return forcedVerbs.hasAny(name) && (forced || slices.Contains(name, "force"))
}

// yieldsCredential reports whether the words, taken together, mint or print a credential.
func yieldsCredential(all []string) bool {
	// A word such as scan or count speaks only of the one beside it, so that a token's name or scope can't hide it.
	var words []string
	for i, word := range all {
		beside := all[max(0, i-1):min(len(all), i+2)]
		if !aboutCredentials.hasAny(beside) || showingVerbs.has(word) || mintingVerbs.has(beside[len(beside)-1]) {
			words = append(words, word)
		}
	}
	return credentialNouns.hasAny(words) || slices.ContainsFunc(words, isJoinedKey) || mintsKey(words) ||
		len(words) > 1 && inOrder(words[len(words)-2:], "show print dump", "key keys") || credentialPairs.anyIn(words)
}

// isJoinedKey recognises authkey and privatekeys.
func isJoinedKey(word string) bool {
	kind, ok := strings.CutSuffix(strings.TrimSuffix(word, "s"), "key")
	return ok && keyKinds.has(strings.TrimPrefix(kind, "pre"))
}

// mintsKey recognises rotate-key, but not create-key-value.
func mintsKey(words []string) bool {
	return len(words) > 1 && inOrder(words[len(words)-2:], mintingVerbs, "key keys")
}

// wordPairs are words that mean something only together: one of the first set, right before one of the second.
type wordPairs [][2]wordSet

func (pairs wordPairs) anyIn(words []string) bool {
	return slices.ContainsFunc(pairs, func(pair [2]wordSet) bool { return inOrder(words, pair[0], pair[1]) })
}

// inOrder reports whether a word of first comes right before a word of second.
func inOrder(words []string, first, second wordSet) bool {
	for i := 1; i < len(words); i++ {
		if first.has(words[i-1]) && second.has(words[i]) {
			return true
		}
	}
	return false
}

// nameBoundary judges a name that stands alone, such as a tool's.
func nameBoundary(name []string) string {
	if len(name) == 0 {
		return ""
	}
	return phrase{names: [][]string{name}}.boundary()
}
