package config

import (
	"fmt"
	"slices"
	"strings"

	"reeflexd/decide"
	"reeflexd/internal/config/keys"
	"reeflexd/internal/pack/review"
	"reeflexd/internal/tomlfile"
	"reeflexd/mapping"
)

// Reviews is what a pack's signatures are worth under a configuration.
type Reviews struct {
	Required int `json:"required_reviews"`
	// Signers are the reviewers who have signed the pack as it is, sorted.
	Signers []string `json:"signers"`
	// Void says, for each file that does not count, why not.
	Void []string `json:"void,omitempty"`
}

// Enough reports whether the pack may enforce in production.
func (r Reviews) Enough() bool { return len(r.Signers) >= r.Required }

// Tally is the count in words, as in "1 of 2 (lead)".
func (r Reviews) Tally() string {
	text := fmt.Sprintf("%d of %d", len(r.Signers), r.Required)
	if len(r.Signers) > 0 {
		text += " (" + strings.Join(r.Signers, ", ") + ")"
	}
	return text
}

// Reviews counts each reviewer once, however many files have their signature.
func (c *Config) Reviews(digest string, files []review.File) Reviews {
	r := Reviews{Required: c.RequiredReviews}
	for _, f := range files {
		var why string
		switch person := c.PersonByKey(f.Key); {
		case f.Err != nil:
			why = f.Err.Error()
		case person == nil:
			why = "no person of the configuration has the public_key " + keys.FormatPublic(f.Key)
		case !person.Is(Reviewer):
			why = person.Name + " is not a reviewer"
		case f.Digest != digest:
			why = "the pack has changed since " + person.Name + " signed it"
		default:
			r.Signers = append(r.Signers, person.Name)
			continue
		}
		r.Void = append(r.Void, f.Name+" does not count: "+why)
	}
	slices.Sort(r.Signers)
	r.Signers = slices.Compact(r.Signers)
	return r
}

// NeedsReviews reports whether the device's pack must be signed.
func (d *Device) NeedsReviews() bool { return d.Mode == Enforce && d.Environment == decide.Production }

// checkReviews runs once the people are known.
func (l *loader) checkReviews() {
	for _, use := range l.uses {
		d := use.device
		var lacking tomlfile.Problems
		d.Signers, d.Signatures, lacking = l.reviewed(use.field, d.Pack, use.signatures, d.NeedsReviews())
		l.unfit(d, lacking...)
	}
}

// reviewed returns who has signed a pack, and what it lacks if it needs reviews.
func (l *loader) reviewed(field tomlfile.Field, pack *mapping.Pack, files []review.File, needed bool) (signers []string, valid []review.Signature, lacking tomlfile.Problems) {
	reviews := l.Reviews(pack.Digest, files)
	if needed && !reviews.Enough() && !l.trial {
		lacking = append(lacking, field.Problem(l.SigningHint(), strings.Join(append([]string{fmt.Sprintf(
			"to enforce in production, pack %s %s needs more signed reviews: it has %s", pack.Name, pack.Version, reviews.Tally())}, reviews.Void...), "; ")))
	}
	return reviews.Signers, review.Valid(pack.Digest, files), lacking
}

// SigningHint says how a pack gets the signatures that it lacks.
func (c *Config) SigningHint() string {
	reviewers := 0
	for _, person := range c.byKey {
		if person.Is(Reviewer) {
			reviewers++
		}
	}
	if reviewers < c.RequiredReviews {
		return fmt.Sprintf(`[people] has %d with roles = ["reviewer"] and a public_key, and needs %d; `, reviewers, c.RequiredReviews) +
			"each makes a key with `reeflexd keygen`, and runs `reeflexd pack sign DIR --key FILE`"
	}
	return "a reviewer runs `reeflexd pack sign DIR --key FILE` on the pack as it is now"
}
