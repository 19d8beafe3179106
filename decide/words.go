package decide

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"
)

// Environment is what stands behind a target.
type Environment string

const (
	Production Environment = "production" // a live plant
	Staging    Environment = "staging"    // a rig with real actuators
	Dev        Environment = "dev"        // a twin
)

// Live reports whether real actuators move.
func (e Environment) Live() bool { return e != Dev }

// Reversibility is how well an action can be undone.
type Reversibility string

const (
	Reversible   Reversibility = "reversible"
	Recoverable  Reversibility = "recoverable"
	Irreversible Reversibility = "irreversible"
)

// BlastRadius is how much an action touches.
type BlastRadius string

const (
	Single   BlastRadius = "single"
	Scoped   BlastRadius = "scoped"
	Broad    BlastRadius = "broad"
	Systemic BlastRadius = "systemic"
)

// Externality is where an action's effect lands.
type Externality string

const (
	Internal Externality = "internal"
	Outbound Externality = "outbound"
	Physical Externality = "physical"
)

// The members of each closed list, from the least to the most guarded.
var (
	Environments    = []Environment{Dev, Staging, Production}
	Reversibilities = []Reversibility{Reversible, Recoverable, Irreversible}
	BlastRadii      = []BlastRadius{Single, Scoped, Broad, Systemic}
	externalities   = []Externality{Internal, Outbound, Physical}
)

var environmentSpellings = map[string]Environment{
	"production": Production, "prod": Production, "prd": Production, "live": Production,
	"staging": Staging, "stage": Staging, "stg": Staging,
	"dev": Dev, "development": Dev, "develop": Dev, "test": Dev, "testing": Dev,
}

// member reads a word of a closed list, or guesses.
func member[W ~string](word Word, list []W, guess W) (_ W, guessed bool) {
	if slices.Contains(list, W(word)) {
		return W(word), false
	}
	if read := W(fold(string(word))); slices.Contains(list, read) {
		return read, false
	}
	return guess, true
}

// fold removes the differences that a reader would not see or not mind.
func fold(text string) string {
	text = visible(text)
	if plain(text) {
		return strings.ToLower(text)
	}
	return cases.Fold().String(text)
}

// visible is fold with the letter case kept, for compounds such as findOneAndDelete.
func visible(text string) string {
	if !plain(text) {
		text = strings.Map(func(r rune) rune {
			if unicode.In(r, unicode.Cc, unicode.Cf) {
				return -1
			}
			return r
		}, norm.NFKC.String(text))
	}
	return strings.TrimSpace(text)
}

func plain(text string) bool {
	for i := range len(text) {
		if text[i] < ' ' || text[i] > '~' {
			return false
		}
	}
	return true
}

// firstWord cuts the first word, folded, from a visible compound. Words end at
// whatever is no letter, and where the case says so: IAMRole is iam and role.
func firstWord(compound string) (word, rest string) {
	compound = strings.TrimLeftFunc(compound, func(r rune) bool { return !unicode.IsLetter(r) })
	var previous rune
	for i, r := range compound {
		next, _ := utf8.DecodeRuneInString(compound[i+utf8.RuneLen(r):])
		hump := i > 0 && unicode.IsUpper(r) && (unicode.IsLower(previous) || unicode.IsLower(next))
		if hump || !unicode.IsLetter(r) {
			return fold(compound[:i]), compound[i:]
		}
		previous = r
	}
	return fold(compound), ""
}

// AnyWord reports whether a word of a compound matches. Each run of letters is
// also tried whole, so that odd capitals (dELeTe) hide nothing.
func AnyWord(compound string, matches func(word string) bool) bool {
	for run := range strings.FieldsFuncSeq(visible(compound), func(r rune) bool { return !unicode.IsLetter(r) }) {
		if matches(fold(run)) {
			return true
		}
		for word, rest := firstWord(run); word != ""; word, rest = firstWord(rest) {
			if matches(word) {
				return true
			}
		}
	}
	return false
}
