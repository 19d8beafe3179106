package tomlfile

import (
	"strconv"
	"strings"

	"github.com/pelletier/go-toml/v2/unstable"
)

// maxDepth bounds tables and arrays inside one another.
const maxDepth = 16

// open returns the table that a [header] or [[header]] starts.
func (b *builder) open(header *unstable.Node) *node {
	parent, n := b.descend(b.root, header.Key(), implied)
	n.kind = tableKind
	earlier := parent.exactly(n.key)
	switch {
	case header.Kind == unstable.ArrayTable:
		if earlier == nil || earlier.origin != repeated {
			earlier = &node{key: n.key, line: n.line, kind: arrayKind, origin: repeated}
			b.insert(parent, earlier)
		}
		b.push(earlier, n)
	case earlier != nil && earlier.origin == implied:
		earlier.origin, earlier.line = declared, n.line
		return earlier
	default:
		b.insert(parent, n)
	}
	return n
}

func (b *builder) assign(table *node, pair *unstable.Node) {
	parent, n := b.descend(table, pair.Key(), dotted)
	if b.insert(parent, n) {
		b.fill(n, pair.Value())
	}
}

// descend follows a dotted key. It returns the table of the last part, and a node for that part.
func (b *builder) descend(table *node, key unstable.Iterator, how origin) (parent, last *node) {
	for key.Next() {
		last = &node{key: string(key.Node().Data), line: b.lineOf(key.Node())}
		if key.IsLast() {
			break
		}
		switch earlier := table.exactly(last.key); {
		case earlier != nil && earlier.origin == repeated && how == implied:
			table = earlier.children[len(earlier.children)-1]
		case earlier != nil && earlier.extends(how):
			table = earlier
		default:
			last.kind, last.origin = tableKind, how
			b.insert(table, last)
			table = last
		}
	}
	return table, last
}

// insert adds n to a table. A node that is refused stays outside the tree, with all that follows under it.
func (b *builder) insert(table, n *node) bool {
	b.file.report.values++
	n.parent, n.depth = table, min(table.depth+1, maxDepth+2)
	switch earlier := table.find(n.key); {
	case b.tooDeep(n):
	case earlier == nil:
		table.add(n)
		return true
	case earlier.key == n.key:
		b.field(n).Problemf("keep one of the two", "is already set on line %d", earlier.line)
	default:
		b.field(n).Problemf("keep one of the two, or rename one", "differs only in letter case from %q on line %d", earlier.key, earlier.line)
	}
	return false
}

func (b *builder) push(array, item *node) {
	b.file.report.values++
	item.parent, item.depth, item.key = array, array.depth+1, strconv.Itoa(len(array.children)+1)
	array.children = append(array.children, item)
}

func (b *builder) tooDeep(n *node) bool {
	if n.depth == maxDepth+1 {
		b.field(n).Problemf("no key needs this many levels; check the brackets", "is nested more than %d deep", maxDepth)
	}
	return n.depth > maxDepth
}

func (b *builder) field(n *node) Field { return Field{file: b.file, node: n} }

func (b *builder) fill(n *node, value *unstable.Node) {
	n.kind, n.origin = kind(value.Kind), literal
	switch value.Kind {
	case unstable.InlineTable:
		n.kind = tableKind
		for pairs := value.Children(); pairs.Next(); {
			b.assign(n, pairs.Node())
		}
	case unstable.Array:
		for items := value.Children(); items.Next(); {
			item := &node{line: n.line}
			if items.Node().Raw.Length > 0 {
				item.line = b.lineOf(items.Node())
			}
			if b.push(n, item); b.tooDeep(item) {
				return
			}
			b.fill(item, items.Node())
		}
	case unstable.Integer, unstable.Float:
		n.text = strings.ReplaceAll(string(value.Data), "_", "")
	default:
		n.text = string(value.Data)
	}
}
