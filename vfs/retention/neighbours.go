package retention

import (
	"strings"

	"github.com/versofs/versofs/vfs/internal/managed"
)

// neighbour is another tool's tree, in a folder below the root.
type neighbour struct {
	// top is the first element of its path, and key the file that gave it away.
	top, key string
	tool     *managed.Tool
}

// notice refuses a root that is another tool's, or inside it. A tree further down
// is judged once the backups are known.
func (r *keyRange) notice(rel, key string) error {
	if r.allowManaged {
		return nil
	}
	tool, root := managed.Recognize(key)
	if tool == nil {
		return nil
	}
	if len(root) <= len(key)-len(rel) {
		return tool.Refusal(key)
	}
	if top, n := topOf(rel), len(r.neighbours); n == 0 || r.neighbours[n-1].top != top {
		r.neighbours = append(r.neighbours, neighbour{top, key, tool})
	}
	return nil
}

func topOf(rel string) string {
	top, _, _ := strings.Cut(rel, "/")
	return top
}

// checkNeighbours lets another tool's folder pass only if the backups are all elsewhere.
func checkNeighbours(neighbours []neighbour, backups []Decision) error {
	if len(neighbours) == 0 {
		return nil
	}
	if n := neighbours[0]; len(backups) == 0 {
		return n.tool.Refusal(n.key)
	}
	byTop := map[string]neighbour{}
	for _, n := range neighbours {
		byTop[n.top] = n
	}
	for i := range backups {
		if n, ok := byTop[topOf(backups[i].Name)]; ok {
			return n.tool.Refusal(n.key)
		}
	}
	return nil
}
