package decide

import (
	"path"
	"strings"
	"sync/atomic"
)

// Policy holds the two lists of the rules that a site can change.
type Policy struct {
	protectedRefs  []string
	authorityWords map[string]bool
	// last spares each point of a block the search through the same ability.
	last atomic.Pointer[searched]
}

type searched struct {
	ability          string
	changesAuthority bool
}

// DefaultProtectedRefs are the folders where servers keep data.
var DefaultProtectedRefs = []string{
	"/srv", "/data", "/mnt/data", "/opt/data", "/var/lib", "/var/opt", "/var/spool", "/var/backups",
}

// DefaultAuthorityWords name rights, credentials and new code.
var DefaultAuthorityWords = strings.Fields(`
	grant grants role roles permission permissions privilege privileges iam sudo sudoers acl rbac admin owner
	password passwords passwd secret secrets credential credentials token tokens mfa totp apikey
	install plugin plugins extension cron crontab exec eval`)

// NewPolicy makes a policy from prefixes of target.ref and words of action.ability.
func NewPolicy(protectedRefs, authorityWords []string) *Policy {
	p := &Policy{authorityWords: map[string]bool{}}
	for _, ref := range protectedRefs {
		p.protectedRefs = append(p.protectedRefs, strings.TrimSuffix(cleanRef(ref), "/"))
	}
	for _, word := range authorityWords {
		p.authorityWords[fold(word)] = true
	}
	return p
}

func cleanRef(ref string) string { return path.Clean(fold(ref)) }

func (p *Policy) protects(ref string) bool {
	ref = cleanRef(ref)
	for _, prefix := range p.protectedRefs {
		if rest, ok := strings.CutPrefix(ref, prefix); ok && (rest == "" || rest[0] == '/') {
			return true
		}
	}
	return false
}

func (p *Policy) changesAuthority(ability string) bool {
	last := p.last.Load()
	if last == nil || last.ability != ability {
		last = &searched{ability, AnyWord(ability, func(word string) bool { return p.authorityWords[word] })}
		p.last.Store(last)
	}
	return last.changesAuthority
}
