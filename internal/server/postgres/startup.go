package postgres

import (
	"cmp"
	"crypto/rand"
	"crypto/tls"
	"encoding/base64"
	"fmt"
	"io"
	"maps"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/eider-lake/eider/internal/access"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/lake"
	"github.com/eider-lake/eider/internal/server"
)

const (
	loginTime     = 30 * time.Second
	maxLoginBytes = 16 << 10
	mechanism     = "SCRAM-SHA-256"
)

// start runs the exchange that ends with a session.
func (c *conn) start() error {
	if err := c.socket.SetDeadline(time.Now().Add(loginTime)); err != nil {
		return err
	}
	hello, err := c.greeting()
	if err != nil {
		return err
	}
	given := hello.Parameters
	unknown := slices.DeleteFunc(slices.Sorted(maps.Keys(given)), func(name string) bool { return !strings.HasPrefix(name, "_pq_.") })
	if hello.ProtocolVersion != pgproto3.ProtocolVersion30 || len(unknown) > 0 {
		c.send(&pgproto3.NegotiateProtocolVersion{UnrecognizedOptions: unknown})
	}
	from := server.Caller{Program: cmp.Or(given["application_name"], "a PostgreSQL client")}
	from.Address, _, _ = net.SplitHostPort(c.socket.RemoteAddr().String())
	if _, encrypted := c.socket.(*tls.Conn); c.service.Certificate != nil && !encrypted && !net.ParseIP(from.Address).IsLoopback() {
		return coded("28000", "this server needs TLS; connect with sslmode=verify-full")
	}
	if err := c.signIn(from, given["user"]); failure.Is(err, failure.Denied) {
		return coded("28P01", "%v", err)
	} else if err != nil {
		return err
	}
	// Clients that are given no database name the user's, or their own default.
	if database := given["database"]; !slices.Contains([]string{"", lake.DefaultName, "postgres", given["user"]}, database) {
		return coded("3D000", "database %q does not exist; this server's is %s", database, lake.DefaultName)
	}
	if err := c.service.admit(c); err != nil {
		return err
	}
	c.send(&pgproto3.AuthenticationOk{})
	if err := c.setUp(given); err != nil {
		return err
	}
	c.send(&pgproto3.BackendKeyData{ProcessID: c.id, SecretKey: c.key})
	c.backend.SetMaxBodyLen(maxMessageBytes)
	return cmp.Or(c.ready(), c.socket.SetReadDeadline(time.Time{}))
}

// greeting reads up to the startup message, and turns to TLS on the way if the client asks.
func (c *conn) greeting() (*pgproto3.StartupMessage, error) {
	for range 3 {
		message, err := c.backend.ReceiveStartupMessage()
		if err != nil {
			return nil, fmt.Errorf("%w: %w", coded("08P01", "this is eider's port for the PostgreSQL protocol, version 3"), err)
		}
		_, encrypted := c.socket.(*tls.Conn)
		switch m := message.(type) {
		case *pgproto3.StartupMessage:
			return m, nil
		case *pgproto3.CancelRequest:
			c.service.cancel(m)
			return nil, io.EOF
		case *pgproto3.SSLRequest:
			if c.service.Certificate != nil && !encrypted {
				if _, err := c.socket.Write([]byte{'S'}); err != nil {
					return nil, err
				}
				// A new reader forgets whatever came in the clear behind the request.
				c.use(tls.Server(c.socket, &tls.Config{Certificates: []tls.Certificate{*c.service.Certificate}, MinVersion: tls.VersionTLS12, NextProtos: []string{"postgresql"}}))
				continue
			}
		}
		if _, err := c.socket.Write([]byte{'N'}); err != nil {
			return nil, err
		}
	}
	return nil, coded("08P01", "the client sent no startup message")
}

// signIn asks for the password itself only if SCRAM cannot check it. A connection that comes here is encrypted, by the server or a proxy, or is on loopback.
func (c *conn) signIn(from server.Caller, user string) error {
	login, err := c.service.Server.Login(c.ctx, from, user)
	switch {
	case err != nil:
	case login.Open:
		c.session, err = login.Enter()
	case login.Provable:
		err = c.scram(login, user)
	default:
		var answer *pgproto3.PasswordMessage
		if answer, err = ask[*pgproto3.PasswordMessage](c, &pgproto3.AuthenticationCleartextPassword{}, pgproto3.AuthTypeCleartextPassword); err == nil {
			c.session, err = login.Check(answer.Password)
		}
	}
	return err
}

func ask[T pgproto3.FrontendMessage](c *conn, question pgproto3.BackendMessage, kind uint32) (answer T, err error) {
	c.send(question)
	if err := cmp.Or(c.backend.SetAuthType(kind), c.flush()); err != nil {
		return answer, err
	}
	message, err := c.backend.Receive()
	if err != nil {
		return answer, err
	}
	answer, fits := message.(T)
	if !fits {
		err = coded("08P01", "the client sent no password")
	}
	return answer, err
}

// scram follows RFC 5802, without channel binding.
func (c *conn) scram(login *server.Login, user string) error {
	malformed, encode := coded("08P01", "the client's SCRAM message is malformed"), base64.StdEncoding.EncodeToString
	first, err := ask[*pgproto3.SASLInitialResponse](c, &pgproto3.AuthenticationSASL{AuthMechanisms: []string{mechanism}}, pgproto3.AuthTypeSASL)
	if err != nil {
		return err
	}
	parts := strings.Split(string(first.Data), ",")
	if first.AuthMechanism != mechanism || len(parts) < 4 || parts[0] != "n" && parts[0] != "y" || !strings.HasPrefix(parts[3], "r=") {
		return malformed
	}
	nonce := parts[3] + rand.Text()
	challenge := fmt.Sprintf("%s,s=%s,i=%d", nonce, encode(access.Salt(user)), access.Iterations)
	last, err := ask[*pgproto3.SASLResponse](c, &pgproto3.AuthenticationSASLContinue{Data: []byte(challenge)}, pgproto3.AuthTypeSASLContinue)
	if err != nil {
		return err
	}
	claim, encodedProof, _ := strings.Cut(string(last.Data), ",p=")
	proof, err := base64.StdEncoding.DecodeString(encodedProof)
	if err != nil || !strings.HasPrefix(claim+",", "c="+encode([]byte(parts[0]+","+parts[1]+","))+","+nonce+",") {
		return malformed
	}
	var own []byte
	if c.session, own, err = login.Prove(strings.Join(append(parts[2:], challenge, claim), ","), proof); err == nil {
		c.send(&pgproto3.AuthenticationSASLFinal{Data: []byte("v=" + encode(own))})
	}
	return err
}
