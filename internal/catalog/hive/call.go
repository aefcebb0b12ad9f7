package hive

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/apache/thrift/lib/go/thrift"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/spell"
	"github.com/eider-lake/eider/internal/storage"
)

var (
	errNoSuchMethod = errors.New("the server lacks the method")
	errModified     = errors.New("the entry is not as expected")
)

// ask makes a call that can be repeated. The action is a phrase such as "load table s.t".
func (c *Catalog) ask(ctx context.Context, action string, m method, arguments record) (reply record, err error) {
	err = c.config.Router.Retry(ctx, func() (err error) {
		reply, _, err = c.attempt(ctx, ctx, action, m, arguments)
		return err
	})
	return reply, err
}

// lookAgain is the pause between the looks at a change that may still be under way.
const lookAgain = 200 * time.Millisecond

// change makes a call that is repeated only if it was never sent. Where the reply leaves a doubt, made says whether the change is there.
func (c *Catalog) change(ctx context.Context, action string, m method, arguments record, made func(context.Context) (bool, error)) error {
	var unanswered, answer error
	err := c.config.Router.Retry(ctx, func() error {
		sending := catalog.Send(ctx)
		defer sending.End()
		_, lost, err := c.attempt(ctx, sending, action, m, arguments)
		if lost {
			unanswered = err
		} else if errors.Is(err, catalog.ErrServerFault) || errors.Is(err, errModified) {
			answer = err // A listener can fail after the commit, and the server can repeat a call that has succeeded.
		} else {
			return err
		}
		return nil
	})
	if unanswered == nil && answer == nil {
		return err
	}
	looking := catalog.Send(ctx)
	defer looking.End()
	for look := range 3 {
		time.Sleep(time.Duration(look) * lookAgain)
		if done, err := made(looking); err != nil {
			break
		} else if done {
			return nil
		} else if answer != nil {
			return answer
		}
	}
	return failure.OutcomeUnknown.Errorf("%s", cmp.Or(unanswered, answer))
}

// attempt sends one call under the context sending. lost is set if it may have reached the server, and no reply came.
func (c *Catalog) attempt(ctx, sending context.Context, action string, m method, arguments record) (_ record, lost bool, err error) {
	if ctx.Err() != nil {
		return nil, false, ctx.Err()
	}
	conn := c.pool.take()
	if conn == nil {
		if conn, err = c.connect(ctx, action); err != nil {
			return nil, false, err
		}
	}
	reply, err := conn.exchange(sending, c.timeout(), m.name, arguments)
	if err != nil || sending.Err() != nil {
		conn.Close()
	} else {
		c.pool.put(conn)
	}
	if err != nil {
		c.pool.empty() // The server may have restarted.
		return nil, true, c.broken(action, err)
	}
	return reply.body, false, explain(action, m, reply)
}

// connect names the user as Hive's own client does, so that the folders which the server makes are theirs.
func (c *Catalog) connect(ctx context.Context, action string) (*connection, error) {
	socket, err := (&net.Dialer{Timeout: c.timeout()}).DialContext(ctx, "tcp", c.config.Address)
	if err != nil {
		return nil, storage.NetworkError(action, c.config.Address, err)
	}
	conn := newConnection(socket)
	if _, err = conn.exchange(ctx, c.timeout(), setUser.name, record{1: userName(), 2: listOf[string]()}); err == nil && ctx.Err() == nil {
		return conn, nil
	}
	if conn.Close(); errors.Is(err, os.ErrDeadlineExceeded) {
		return nil, c.broken(action, err)
	}
	return nil, storage.Transient(failure.IO.Errorf(
		"cannot %s: %s does not answer as a Hive metastore in plain Thrift; Kerberos, SASL, TLS and HTTP are not supported", action, c.config.Address), 0)
}

func (c *Catalog) timeout() time.Duration {
	setting, _ := c.config.Router.Setting("http_timeout")
	if seconds, _ := strconv.ParseFloat(setting, 64); seconds > 0 && seconds < 24*60*60 {
		return time.Duration(seconds * float64(time.Second))
	}
	return 24 * time.Hour
}

func (c *Catalog) broken(action string, err error) error {
	switch {
	case errors.Is(err, errTooLarge):
		return failure.IO.Errorf("cannot %s: the reply of %s is too large", action, c.config.Address)
	case errors.Is(err, os.ErrDeadlineExceeded):
		return failure.IO.Errorf("cannot %s: %s gave no reply in %s; SET http_timeout to wait longer", action, c.config.Address, c.timeout())
	}
	return storage.NetworkError(action, c.config.Address, err)
}

// explain returns the exception in a reply, or nil.
func explain(action string, m method, reply message) error {
	if reply.kind == thrift.EXCEPTION { // a TApplicationException
		if field[int32](reply.body, 2) == thrift.UNKNOWN_METHOD {
			return failure.IO.Errorf("cannot %s: %w %s", action, errNoSuchMethod, m.name)
		}
		return refusal(action, metaException, field[string](reply.body, 1))
	}
	for id := range reply.body {
		kind := metaException
		if id == 0 {
			continue
		} else if id > 0 && int(id) <= len(m.throws) {
			kind = m.throws[id-1]
		}
		return refusal(action, kind, field[string](field[record](reply.body, id), 1))
	}
	return nil
}

// refusal goes by the server's words where one exception stands for several causes.
func refusal(action string, kind failure.Kind, said string) error {
	line, _, _ := strings.Cut(said, "\n") // A stack trace may follow.
	text := spell.Visible(fmt.Sprintf("cannot %s: the metastore answered: %s", action, clipped(line, 1000)))
	switch says := func(words string) bool { return strings.Contains(line, words) }; {
	case says("The table has been modified"):
		return failure.Conflict.Errorf("%w", failure.Reworded(errModified, "cannot "+action+": it was changed meanwhile"))
	case says("types incompatible with the existing columns"):
		return failure.Unsupported.Errorf("cannot %s: the metastore refuses a column whose type differs from that of the one in its position before; "+
			"Iceberg tables need hive.metastore.disallow.incompatible.col.type.changes=false there", action)
	case says("AccessControlException"), says("Permission denied"):
		return catalog.Forbidden(text)
	case kind == invalidOperation && says("already exists"):
		kind = failure.Exists
	case kind == invalidOperation && (says("doesn't exist") || says("does not exist")):
		kind = failure.NotFound
	case kind == metaException:
		return catalog.ServerFault(text)
	}
	return kind.Errorf("%s", text)
}

func clipped(text string, most int) string {
	runes := []rune(text)
	return string(runes[:min(len(runes), most)])
}
