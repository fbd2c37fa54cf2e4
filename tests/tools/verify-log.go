// Checks Inquest's log with Go's checksum database packages.
//
//	verify-log inclusion KEY BUNDLE
//	verify-log consistency KEY OLD_CHECKPOINT NEW_CHECKPOINT HEX_HASH...
package main

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"strconv"
	"strings"

	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"
)

func main() {
	verifier := must(note.NewVerifier(os.Args[2]))
	switch os.Args[1] {
	case "inclusion":
		inclusion(verifier, must(os.ReadFile(os.Args[3])))
	case "consistency":
		older := open(verifier, must(os.ReadFile(os.Args[3])))
		newer := open(verifier, must(os.ReadFile(os.Args[4])))
		check(tlog.CheckTree(hashes(os.Args[5:]), newer.N, newer.Hash, older.N, older.Hash))
		fmt.Printf("the tree of %d extends the tree of %d\n", newer.N, older.N)
	default:
		log.Fatalf("there is no command %q", os.Args[1])
	}
}

func inclusion(verifier note.Verifier, file []byte) {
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

// open checks a checkpoint's signature, and reads its origin, size and root.
func open(verifier note.Verifier, signed []byte) tlog.Tree {
	lines := strings.Split(must(note.Open(signed, note.VerifierList(verifier))).Text, "\n")
	if lines[0] != verifier.Name() {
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
