package web

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"net/http"
	"sync"
)

// scriptPath is followed by a version, so that modules which import each other are all of one, and browsers can keep them.
const scriptPath = "/ui/script/"

var scriptVersion = sync.OnceValue(func() string {
	sum := sha256.New()
	names, _ := fs.Glob(files, "script/*") // They are embedded, so nothing fails.
	for _, name := range names {
		data, _ := files.ReadFile(name)
		sum.Write(data)
	}
	return fmt.Sprintf("%.6x", sum.Sum(nil))
})

func serveScript(w http.ResponseWriter, r *http.Request) {
	if r.PathValue("version") != scriptVersion() {
		http.NotFound(w, r)
		return
	}
	w.Header().Set("Cache-Control", keptForGood)
	http.ServeFileFS(w, r, files, "script/"+r.PathValue("file"))
}
