// Checks a ledger's log with Go's sumdb packages, which share no code with Reperform.
//
// Arguments: the ledger's folder, its verifier key, and earlier checkpoints that it must extend.
package main

import (
	"encoding/binary"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

type tiles string

func (tiles) Height() int                     { return 8 }
func (tiles) SaveTiles([]tlog.Tile, [][]byte) {}

// C2SP's paths are Go's without the height, and with "entries" for "data".
func (folder tiles) read(tile tlog.Tile) []byte {
	path := strings.Replace(strings.Replace(tile.Path(), "tile/8/", "tile/", 1), "/data/", "/entries/", 1)
	return must(os.ReadFile(filepath.Join(string(folder), path)))
}

func (folder tiles) ReadTiles(wanted []tlog.Tile) (found [][]byte, err error) {
	for _, tile := range wanted {
		found = append(found, folder.read(tile))
	}
	return found, nil
}

func open(path string, key note.Verifier) tlog.Tree {
	lines := strings.Split(must(note.Open(must(os.ReadFile(path)), note.VerifierList(key))).Text, "\n")
	return tlog.Tree{N: must(strconv.ParseInt(lines[1], 10, 64)), Hash: must(tlog.ParseHash(lines[2]))}
}

func main() {
	folder, key := tiles(os.Args[1]), must(note.NewVerifier(os.Args[2]))
	tree := open(filepath.Join(os.Args[1], "checkpoint"), key)
	hashes := tlog.TileHashReader(tree, folder)
	var entries int64
	for entries < tree.N {
		tile := tlog.Tile{H: 8, L: -1, N: entries / 256, W: 256}
		if tree.N-entries < 256 {
			tile.W = int(tree.N - entries)
		}
		var indexes []int64
		for n := 0; n < tile.W; n++ {
			indexes = append(indexes, tlog.StoredHashIndex(0, entries+int64(n)))
		}
		bundle, proof := folder.read(tile), must(tlog.ProveRecord(tree.N, entries, hashes))
		for n, stored := range must(hashes.ReadHashes(indexes)) {
			end := 2 + int(binary.BigEndian.Uint16(bundle))
			if tlog.RecordHash(bundle[2:end]) != stored {
				log.Fatalf("entry %d is not in the tree", entries)
			}
			if n == 0 {
				must(0, tlog.CheckRecord(proof, tree.N, tree.Hash, entries, stored))
			}
			bundle, entries = bundle[end:], entries+1
		}
	}
	extends := 0
	for _, path := range os.Args[3:] {
		if old := open(path, key); old.N > 0 {
			must(0, tlog.CheckTree(must(tlog.ProveTree(tree.N, old.N, hashes)), tree.N, tree.Hash, old.N, old.Hash))
			extends++
		}
	}
	fmt.Printf(`{"entries": %d, "extends": %d}`, entries, extends)
}
