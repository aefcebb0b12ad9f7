package eider_test

import (
	"database/sql"
	"errors"
	"fmt"
	"log"
	"os"

	"github.com/eider-lake/eider"
)

func Example() {
	lake, err := os.MkdirTemp("", "lake")
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = os.RemoveAll(lake) }()

	db, err := sql.Open("eider", lake)
	if err != nil {
		log.Fatal(err)
	}
	defer db.Close()

	_, err = db.Exec(`
		CREATE TABLE birds (name VARCHAR, seen INTEGER);
		INSERT INTO birds VALUES ('eider', ?), ('scoter', ?)`, 12, 3)
	if err != nil {
		log.Fatal(err)
	}

	var seen int
	err = db.QueryRow("SELECT seen FROM birds WHERE name = $name", sql.Named("name", "eider")).Scan(&seen)
	fmt.Println(seen, err)

	_, err = db.Exec("DELETE FROM fish")
	fmt.Println(errors.Is(err, eider.ErrNotFound))
	// Output:
	// 12 <nil>
	// true
}
