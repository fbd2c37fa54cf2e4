// Checks Inquest's log with Go's checksum database packages.
//
//	verify-log inclusion KEY BUNDLE
//	verify-log consistency KEY OLD_CHECKPOINT NEW_CHECKPOINT HEX_HASH...
//	verify-log tiles KEY URL_PREFIX
package main

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
	"strconv"
	"strings"

	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"
)

func main() {
	// After a rotation KEY lists several, the retired ones with their last size.
	var verifiers []note.Verifier
	for _, listed := range strings.Split(os.Args[2], ",") {
		key, _, _ := strings.Cut(listed, "@")
		verifiers = append(verifiers, must(note.NewVerifier(key)))
	}
	verifier := note.VerifierList(verifiers...)
	switch os.Args[1] {
	case "inclusion":
		inclusion(verifier, must(os.ReadFile(os.Args[3])))
	case "consistency":
		older := open(verifier, must(os.ReadFile(os.Args[3])))
		newer := open(verifier, must(os.ReadFile(os.Args[4])))
		check(tlog.CheckTree(hashes(os.Args[5:]), newer.N, newer.Hash, older.N, older.Hash))
		fmt.Printf("the tree of %d extends the tree of %d\n", newer.N, older.N)
	case "tiles":
		tiles(verifier, tileServer(os.Args[3]))
	default:
		log.Fatalf("there is no command %q", os.Args[1])
	}
}

func inclusion(verifier note.Verifiers, file []byte) {
	var bundle struct {
		Record, Salt, Checkpoint string
		Proof                    struct {
			Index  int64
			Hashes []string
		}
	}
	check(json.Unmarshal(file, &bundle))
	tree := open(verifier, []byte(bundle.Checkpoint))
	record := sha256.Sum256([]byte(bundle.Record))
	salted := append([]byte("inquest/run\n"), must(hex.DecodeString(bundle.Salt))...)
	entry := sha256.Sum256(append(salted, record[:]...))
	check(tlog.CheckRecord(hashes(bundle.Proof.Hashes), tree.N, tree.Hash, bundle.Proof.Index, tlog.RecordHash(entry[:])))
	fmt.Printf("leaf %d is in the tree of %d\n", bundle.Proof.Index, tree.N)
}

// tiles checks every entry against the hash tiles, which Go's reader checks against the signed root.
func tiles(verifier note.Verifiers, server tileServer) {
	tree := open(verifier, server.get("checkpoint"))
	reader := tlog.TileHashReader(tree, server)
	for start := int64(0); start < tree.N; start += 256 {
		width := tree.N - start
		if width > 256 {
			width = 256
		}
		bundle := server.tile(tlog.Tile{H: 8, L: -1, N: start / 256, W: int(width)})
		var indexes []int64
		for i := start; i < start+width; i++ {
			indexes = append(indexes, tlog.StoredHashIndex(0, i))
		}
		for _, hash := range must(reader.ReadHashes(indexes)) {
			end := 2 + int(bundle[0])<<8 + int(bundle[1])
			if tlog.RecordHash(bundle[2:end]) != hash {
				log.Fatal("an entry does not have its leaf's hash")
			}
			bundle = bundle[end:]
		}
		if len(bundle) > 0 {
			log.Fatal("a bundle is too long")
		}
	}
	fmt.Printf("all %d entries are in the tree\n", tree.N)
}

type tileServer string

func (server tileServer) Height() int                     { return 8 }
func (server tileServer) SaveTiles([]tlog.Tile, [][]byte) {}

func (server tileServer) ReadTiles(tiles []tlog.Tile) (data [][]byte, _ error) {
	for _, tile := range tiles {
		data = append(data, server.tile(tile))
	}
	return data, nil
}

// C2SP's paths are Go's without the height, and with "entries" for "data".
func (server tileServer) tile(tile tlog.Tile) []byte {
	return server.get(strings.NewReplacer("tile/8/", "tile/", "data", "entries").Replace(tile.Path()))
}

func (server tileServer) get(path string) []byte {
	response := must(http.Get(string(server) + "/" + path))
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		log.Fatalf("%s: %s", path, response.Status)
	}
	return must(io.ReadAll(response.Body))
}

// open checks a checkpoint's signature, and reads its origin, size and root.
func open(verifier note.Verifiers, signed []byte) tlog.Tree {
	opened := must(note.Open(signed, verifier))
	lines := strings.Split(opened.Text, "\n")
	if lines[0] != opened.Sigs[0].Name {
		log.Fatalf("the origin %q is not the key's name", lines[0])
	}
	return tlog.Tree{N: must(strconv.ParseInt(lines[1], 10, 64)), Hash: must(tlog.ParseHash(lines[2]))}
}

func hashes(texts []string) []tlog.Hash {
	parsed := make([]tlog.Hash, len(texts))
	for i, text := range texts {
		copy(parsed[i][:], must(hex.DecodeString(text)))
	}
	return parsed
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
