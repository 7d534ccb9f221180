package retention

import (
	"strings"

	"github.com/versofs/versofs/vfs/internal/managed"
)

// neighbour is another tool's tree, in a folder below the root.
type neighbour struct {
	// folder is its path, cut to the depth of a backup's name. key is the file that gave it away.
	folder, key string
	tool        *managed.Tool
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
	folder, _, within := r.split(root[len(key)-len(rel):])
	if within && r.time >= 0 && len(r.Only) == 0 {
		if _, _, dated := r.parse(folder); dated {
			return nil // a copy in a dated backup stays or goes whole
		}
	}
	folder = strings.TrimSuffix(folder, "/")
	if len(r.neighbours) == 0 || r.neighbours[len(r.neighbours)-1].folder != folder {
		r.neighbours = append(r.neighbours, neighbour{folder, key, tool})
	}
	return nil
}

// checkNeighbours lets another tool's folder pass only if the backups are all elsewhere.
func checkNeighbours(neighbours []neighbour, backups []string) error {
	if len(neighbours) == 0 {
		return nil
	}
	if n := neighbours[0]; len(backups) == 0 {
		return n.tool.Refusal(n.key)
	}
	byFolder := map[string]neighbour{}
	for _, n := range neighbours {
		byFolder[n.folder] = n
	}
	for _, name := range backups {
		for end := len(name); end >= 0; end = strings.LastIndexByte(name[:end], '/') {
			if n, ok := byFolder[name[:end]]; ok {
				return n.tool.Refusal(n.key)
			}
		}
	}
	return nil
}
