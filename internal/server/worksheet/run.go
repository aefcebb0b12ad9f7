package worksheet

import (
	"context"
	"strings"
	"time"

	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/syntax"
)

// Event is news of a script. One of its fields is set.
type Event struct {
	Progress *Progress `json:"progress,omitempty"`
	Outcome  *Outcome  `json:"outcome,omitempty"`
	State    *State    `json:"state,omitempty"`
}

// Progress is that of the statement which is running.
type Progress struct {
	Phase    string   `json:"phase"`
	Fraction float64  `json:"fraction"` // negative if it is not known
	Result   *Summary `json:"result,omitempty"`
}

// Outcome is how a statement ended.
type Outcome struct {
	Verb         string   `json:"verb"`
	Milliseconds int64    `json:"milliseconds"`
	Changed      *int64   `json:"changed,omitempty"`
	Result       *Summary `json:"result,omitempty"`
	Notices      []string `json:"notices,omitempty"`

	Error string       `json:"error,omitempty"`
	Kind  failure.Kind `json:"kind,omitempty"`
	// From and To say where in the script the fault lies, or else its statement, in the units of a Range.
	From int `json:"from"`
	To   int `json:"to"`
}

// State is what a sheet has, before a script and after it.
type State struct {
	Sheet         string `json:"sheet"`
	Schema        string `json:"schema"` // empty for the default
	InTransaction bool   `json:"inTransaction"`
	// Holds says that a new session would lack something which this one has.
	Holds bool `json:"holds"`
}

const progressInterval = 200 * time.Millisecond

// Run runs a script's statements, up to the first that fails. It returns an error only if it could not begin.
// No statement waits for report.
func (s *Sheet) Run(ctx context.Context, script string, report func(Event)) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	if err := s.take(cancel); err != nil {
		return err
	}
	defer func() {
		state := s.state()
		s.release(state.InTransaction) // First, since whoever is told may send the next script at once.
		report(Event{State: state})
	}()
	s.show(nil)
	report(Event{State: s.state()})
	for statements := syntax.NewScript(strings.NewReader(script)); ; {
		text, err := statements.Next()
		if err != nil { // Reading a string fails only at its end.
			return nil
		}
		outcome, err := s.watch(ctx, text, report)
		if err != nil {
			place := placeOf(err, text)
			outcome.Error, outcome.Kind = err.Error(), failure.KindOf(err)
			outcome.From, outcome.To = units(script[:statements.Offset()+place.From]), units(script[:statements.Offset()+place.To])
		}
		if report(Event{Outcome: &outcome}); err != nil {
			return nil
		}
	}
}

func (s *Sheet) state() *State {
	open := s.session.InTransaction()
	return &State{s.ID, s.session.Habits().Schema(), open, open || s.habits || s.session.Keeps()}
}

func placeOf(err error, text string) failure.Place {
	place, known := failure.PlaceOf(err)
	if !known && failure.Is(err, failure.Syntax) {
		place, known = syntax.FaultIn(text)
	}
	if !known || place.To > len(text) {
		return failure.Place{To: len(text)}
	}
	return place
}

// watch reports a statement's progress until it ends.
func (s *Sheet) watch(ctx context.Context, text string, report func(Event)) (outcome Outcome, err error) {
	start, earlier, done := time.Now(), s.result.Load(), make(chan struct{})
	go func() {
		defer close(done)
		outcome, err = s.execute(ctx, text)
	}()
	for ticks := time.Tick(progressInterval); ; {
		select {
		case <-done:
			outcome.Milliseconds = time.Since(start).Milliseconds()
			return outcome, err
		case <-ticks:
			var p Progress
			p.Phase, p.Fraction = s.session.Progress()
			if r := s.result.Load(); r != earlier {
				p.Result = r.summary()
			}
			report(Event{Progress: &p})
		}
	}
}

func (s *Sheet) execute(ctx context.Context, text string) (outcome Outcome, err error) {
	var answer Answer
	var rows, bytes int64
	defer func() {
		if problem := recover(); problem != nil { // It would end the server.
			err = failure.Invalid.Errorf("internal error: %v", problem)
		}
		if answer != nil {
			err = answer.End(rows, bytes, err)
		}
	}()
	tokens, _ := syntax.Tokenize(text)
	if len(tokens) > 0 {
		outcome.Verb = tokens.Verb()
	}
	if answer, err = s.session.Run(ctx, text); err != nil {
		return outcome, err
	}
	s.habits, outcome.Notices = s.habits || tokens.At(0).Is("SET", "USE"), answer.Notices()
	if n, isCount := answer.RowsAffected(); isCount {
		outcome.Changed = &n
	} else if strings.HasSuffix(outcome.Verb, " USER") && len(answer.Columns()) > 0 { // A secret is given once, so the next result must not take its place.
		row, _ := answer.NextText()
		for i, value := range row {
			outcome.Notices = append(outcome.Notices, answer.Columns()[i].Name+": "+*value)
		}
	} else if len(answer.Columns()) > 0 {
		s.results++
		r := &Result{desk: s.desk, number: s.results, columns: answer.Columns()}
		s.show(r)
		err = r.fill(answer)
		outcome.Result, rows, bytes = r.summary(), r.rows, r.size()
	}
	return outcome, err
}
