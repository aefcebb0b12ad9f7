package web

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"encoding/json"
	"errors"
	"io"
	"mime"
	"net/http"
	"strconv"
	"time"

	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/output"
	"github.com/eider-lake/eider/internal/server/worksheet"
	"github.com/eider-lake/eider/internal/spell"
)

const (
	sqlPath        = "/ui/sql"
	maxScriptBytes = 16 << 20
	// A request for rows gets at most maxRowsAtOnce, each value cut at maxShownRunes.
	maxRowsAtOnce = 2000
	maxShownRunes = 10_000
	// writeTime is how long a browser may leave the news of its script unread.
	writeTime = time.Minute
)

func (s *site) routeSQL(mux *http.ServeMux) {
	mux.Handle("GET "+sqlPath, s.page(sqlPage))
	mux.Handle("GET "+scriptPath+"{version}/{file}", http.HandlerFunc(serveScript))
	for pattern, run := range map[string]func(*visit) (any, error){
		"POST " + sqlPath + "/split": split, "POST " + sqlPath + "/run": s.run, "POST " + sqlPath + "/cancel": s.cancel, "POST " + sqlPath + "/close": s.close,
		"GET " + sqlPath + "/rows": s.rows, "GET " + sqlPath + "/download": s.download,
		"GET " + sqlPath + "/tables": tables, "GET " + sqlPath + "/columns": columns, "GET " + sqlPath + "/words": s.words, "GET " + sqlPath + "/history": history,
	} {
		mux.Handle(pattern, s.api(run))
	}
}

type sqlContent struct{ Script, Nonce string }

// sqlPage alone may run scripts. The editor adds a style sheet of its own, for which it has the nonce.
func sqlPage(v *visit) (*page, error) {
	content := sqlContent{scriptPath + scriptVersion() + "/main.js", rand.Text()}
	v.reply.Header().Set("Content-Security-Policy", basePolicy+" 'nonce-"+content.Nonce+"'; script-src 'self'; connect-src 'self'")
	return &page{template: "sql", Title: "SQL", Content: content}, nil
}

// api answers the page's script with JSON, unless run has written the reply itself and returns nil.
func (s *site) api(run func(*visit) (any, error)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var body any
		status := http.StatusOK
		viewer, err := s.Gate.Viewer(r, tokenOf(r))
		if failure.Is(err, failure.Denied) {
			status, err = http.StatusUnauthorized, errors.New("you are signed out, which has ended this tab's session")
		} else if err != nil {
			status, err = http.StatusServiceUnavailable, errGate
		} else if body, err = run(&visit{viewer, r.Context(), r, w}); err != nil {
			status = statusOf(err)
		}
		if err != nil {
			body = map[string]string{"error": err.Error()}
		}
		if body != nil {
			w.Header().Set("Content-Type", "application/json")
			w.WriteHeader(status)
			_ = json.NewEncoder(w).Encode(body) // The browser has gone.
		}
	})
}

func (s *site) sheet(v *visit) *worksheet.Sheet { return s.Desk.Find(v.Owner(), v.parameter("sheet")) }

// script is the request's body. No form of another site can send its media type.
func (v *visit) script() (string, error) {
	if v.request.Header.Get("Content-Type") != "application/sql" {
		return "", failure.Invalid.Errorf("a script must be sent as application/sql")
	}
	script, err := io.ReadAll(http.MaxBytesReader(v.reply, v.request.Body, maxScriptBytes))
	if err != nil {
		return "", failure.Invalid.Errorf("the script did not arrive whole, or is longer than the limit of %d MiB", maxScriptBytes>>20)
	}
	return string(script), nil
}

func split(v *visit) (any, error) {
	script, err := v.script()
	return worksheet.Split(script), err
}

// run answers with a line for each event.
func (s *site) run(v *visit) (any, error) {
	script, err := v.script()
	if err != nil {
		return nil, err
	}
	sheet := s.sheet(v)
	if sheet == nil && v.parameter("holds") == "true" { // The rest of a transaction must not be committed by itself.
		return nil, worksheet.ErrEnded
	} else if sheet == nil {
		if sheet, err = s.Desk.Open(v.Owner(), v.Session()); err != nil {
			return nil, err
		}
	}
	v.reply.Header().Set("Content-Type", "application/x-ndjson")
	v.reply.Header().Set("X-Accel-Buffering", "no") // Or nginx would hold the progress back.
	control, events := http.NewResponseController(v.reply), json.NewEncoder(v.reply)
	defer control.SetWriteDeadline(time.Time{}) //nolint:errcheck // The connection is closed then.
	return nil, sheet.Run(v.ctx, script, func(e worksheet.Event) {
		if cmp.Or(control.SetWriteDeadline(time.Now().Add(writeTime)), events.Encode(e), control.Flush()) != nil {
			sheet.Cancel()
		}
	})
}

func (s *site) cancel(v *visit) (any, error) {
	if sheet := s.sheet(v); sheet != nil {
		sheet.Cancel()
	}
	return struct{}{}, nil
}

func (s *site) close(v *visit) (any, error) {
	if sheet := s.sheet(v); sheet != nil {
		sheet.Close()
	}
	return struct{}{}, nil
}

// number is 0 for a parameter that is none.
func (v *visit) number(name string) int {
	n, _ := strconv.ParseUint(v.parameter(name), 10, 31)
	return int(n)
}

// rows gives values as they are to be shown.
func (s *site) rows(v *visit) (any, error) {
	result, err := s.sheet(v).Result(v.number("result"))
	if err != nil {
		return nil, err
	}
	shown := [][]*string{}
	err = result.Read(int64(v.number("first")), func(next output.Rows) error {
		for len(shown) < min(v.number("count"), maxRowsAtOnce) {
			row, err := next()
			if err != nil {
				return err
			}
			for _, value := range row {
				if value != nil {
					*value = visibleLines(shortened(*value, maxShownRunes))
				}
			}
			shown = append(shown, row)
		}
		return nil
	})
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	return shown, nil
}

func shortened(text string, runes int) string {
	for at := range text {
		if runes--; runes < 0 {
			return text[:at] + "… (" + spell.Size(int64(len(text))) + " in all)"
		}
	}
	return text
}

func (s *site) download(v *visit) (any, error) {
	result, err := s.sheet(v).Result(v.number("result"))
	if err != nil {
		return nil, err
	}
	attach := func(mediaType, extension string) {
		v.reply.Header().Set("Content-Type", mediaType)
		v.reply.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": result.FileName(extension)}))
	}
	if v.parameter("format") == "xlsx" {
		var book bytes.Buffer
		if err := result.WriteWorkbook(&book); err != nil {
			return nil, err
		}
		attach("application/vnd.openxmlformats-officedocument.spreadsheetml.sheet", "xlsx")
		v.reply.Header().Set("Content-Length", strconv.Itoa(book.Len()))
		_, _ = book.WriteTo(v.reply) // The browser has gone.
		return nil, nil
	}
	attach("text/csv; charset=utf-8", "csv")
	if result.WriteCSV(v.reply, v.parameter("exact") != "true") != nil {
		// An end like any other would leave a file that looks whole.
		_ = http.NewResponseController(v.reply).SetWriteDeadline(time.Now())
	}
	return nil, nil
}
