package server

import (
	"context"
	"math"

	"github.com/eider-lake/eider/internal/access"
	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/catalog/sqlcat"
	"github.com/eider-lake/eider/internal/engine"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/lake"
	"github.com/eider-lake/eider/internal/server/worksheet"
	"github.com/eider-lake/eider/internal/syntax"
)

// What the SQL page is called in the audit log and the query history.
const (
	sheetProgram = "eider's SQL page"
	treeProgram  = "eider's schema tree"
)

func (s *Server) newDesk() *worksheet.Desk {
	limits := worksheet.DefaultLimits
	limits.Sheets, limits.IdleInTransaction = s.room.Connections, s.room.IdleTime
	return &worksheet.Desk{Limits: limits, Scratch: s.Scratch}
}

// sheetSession is a Session as a worksheet takes it.
type sheetSession struct{ *Session }

func (s sheetSession) Run(ctx context.Context, text string) (worksheet.Answer, error) {
	if tokens, _ := syntax.Tokenize(text[:min(len(text), 100)]); tokens.HasPrefix("CREATE", "USER") && s.credential == "" {
		return nil, failure.Denied.Errorf(`the first user would lock you out of this page, with nobody to grant anything; make it on the lake itself: eider -c "CREATE USER admin; GRANT ALL ON CATALOG TO admin"`)
	}
	answer, err := s.Session.Run(ctx, Statement{Text: text})
	if err != nil {
		return nil, err
	}
	return answer, nil
}

// session lasts as long as the viewer's sign-in.
func (v viewer) session(program string) *Session {
	var credential access.Credential
	if v.c.who != access.Anonymous {
		credential = access.CredentialOf(v.token)
	}
	s := v.c.newSession(Caller{v.c.address(), program}, credential)
	s.host.user.Store(v.c.who)
	return s
}

func (v viewer) Owner() worksheet.Owner { return worksheet.Owner{User: v.c.who.Name, Token: v.token} }

func (v viewer) Session() worksheet.Session {
	s := v.session(sheetProgram)
	s.Watched = true
	return sheetSession{s}
}

// Columns asks a session, since those whom a policy binds may not load the table.
func (v viewer) Columns(ctx context.Context, id catalog.Ident) ([]engine.Column, error) {
	if err := checkPageName(id); err != nil {
		return nil, err
	}
	s := v.session(treeProgram)
	defer s.Reset()
	shape, err := s.Shape(ctx, Statement{Text: "FROM " + syntax.Name{lake.DefaultName, id.Namespace, id.Name}.Quoted()})
	return shape.Columns, err
}

func (v viewer) History(ctx context.Context, limit int) ([]access.Query, error) {
	if err := v.c.journal.flush(); err != nil {
		return nil, err
	}
	return v.c.catalog.Queries(ctx, sqlcat.Actor{Principal: v.c.who.Name, Client: sheetProgram}, math.MaxInt64, limit)
}
