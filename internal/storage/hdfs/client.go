package hdfs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"os/user"
	"path"
	"strings"
	"sync"
	"syscall"
	"time"

	hadoop "github.com/colinmarc/hdfs/v2"
	"github.com/colinmarc/hdfs/v2/hadoopconf"
	kerberos "github.com/jcmturner/gokrb5/v8/client"
	"github.com/jcmturner/gokrb5/v8/config"
	"github.com/jcmturner/gokrb5/v8/credentials"

	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/storage"
)

// Store is one cluster.
type Store struct {
	options hadoop.ClientOptions
	retry   storage.Retrier

	mutex  sync.Mutex
	client *hadoop.Client // nil until it is needed, and after it has failed
}

// New returns the store of a name node, of a name service in Hadoop's configuration, or with "" of the default one there. It makes no connection.
func New(o storage.Options, authority string) (*Store, error) {
	conf, err := hadoopconf.LoadFromEnvironment()
	if err != nil {
		return nil, failure.Invalid.Errorf("Hadoop's configuration cannot be read: %w", err)
	}
	s := &Store{options: hadoop.ClientOptionsFromConf(conf), retry: storage.NewRetrier(o)}
	if s.options.Addresses = nameNodes(conf, authority); s.options.Addresses == nil {
		return nil, failure.Invalid.Errorf("no name node is named; write hdfs://host:port/…, or set HADOOP_CONF_DIR")
	}
	if s.options.User = os.Getenv("HADOOP_USER_NAME"); s.options.User == "" {
		me, err := user.Current()
		if err != nil {
			return nil, failure.Invalid.Errorf("this process's user has no name; set HADOOP_USER_NAME")
		}
		s.options.User = me.Username
	}
	dial := func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := (&net.Dialer{Timeout: 5 * time.Second}).DialContext(ctx, network, address)
		if err != nil || o.Timeout() == 0 {
			return conn, err
		}
		return impatientConn{conn, o.Timeout()}, nil
	}
	s.options.NamenodeDialFunc, s.options.DatanodeDialFunc, s.options.DatanodeRecovery = dial, dial, true
	return s, nil
}

func nameNodes(conf hadoopconf.HadoopConf, authority string) (addresses []string) {
	if authority == "" {
		authority, _ = storage.SplitService(conf["fs.defaultFS"])
	}
	for id := range strings.SplitSeq(conf["dfs.ha.namenodes."+authority], ",") {
		if address := conf[strings.TrimSuffix("dfs.namenode.rpc-address."+authority+"."+strings.TrimSpace(id), ".")]; address != "" {
			addresses = append(addresses, address)
		}
	}
	if _, _, err := net.SplitHostPort(authority); err != nil && authority != "" {
		authority += ":8020"
	}
	if addresses == nil && authority != "" {
		return []string{strings.ToLower(authority)}
	}
	return addresses
}

// impatientConn fails when no byte moves for a while.
type impatientConn struct {
	net.Conn
	timeout time.Duration
}

func (c impatientConn) Read(p []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(c.timeout)) // It fails only on a closed connection, as the call will.
	return c.Conn.Read(p)
}

func (c impatientConn) Write(p []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(c.timeout))
	return c.Conn.Write(p)
}

func (s *Store) connect() (_ *hadoop.Client, err error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.client != nil {
		return s.client, nil
	}
	options := s.options
	if options.KerberosClient != nil {
		if options.KerberosClient, err = fromTicketCache(); err != nil {
			return nil, failure.Denied.Errorf("the cluster wants Kerberos, and there is no ticket to use (%w); run kinit", err)
		}
	}
	s.client, err = hadoop.NewClient(options)
	return s.client, err
}

func fromTicketCache() (*kerberos.Client, error) {
	settings, err := config.Load(cmp.Or(os.Getenv("KRB5_CONFIG"), "/etc/krb5.conf"))
	if err != nil {
		return nil, err
	}
	tickets, err := credentials.LoadCCache(strings.TrimPrefix(cmp.Or(os.Getenv("KRB5CCNAME"), fmt.Sprint("/tmp/krb5cc_", os.Getuid())), "FILE:"))
	if err != nil {
		return nil, err
	}
	return kerberos.NewFromCCache(tickets, settings)
}

// forget lets the next attempt connect anew: the library would shun a name node for seconds after one failure.
func (s *Store) forget(c *hadoop.Client) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if c != nil && s.client == c {
		s.client = nil
		go c.Close()
	}
}

// call runs a request until it succeeds or its failure is final. The library takes no context, so one that is canceled is left to end by itself.
func call[T any](ctx context.Context, s *Store, verb, file string, request func(*hadoop.Client) (T, error)) (result T, err error) {
	type outcome struct {
		value T
		err   error
	}
	err = s.retry.Do(ctx, func() error {
		done := make(chan outcome, 1)
		go func() {
			var o outcome
			c, err := s.connect()
			if o.err = err; err == nil {
				o.value, o.err = request(c)
			}
			o.err = s.explain(c, verb, file, o.err)
			done <- o
		}()
		select {
		case o := <-done:
			result = o.value
			return o.err
		case <-ctx.Done():
			return ctx.Err()
		}
	})
	return result, err
}

func (s *Store) explain(c *hadoop.Client, verb, file string, err error) error {
	action := verb + " " + file
	var remote hadoop.Error
	switch {
	case err == nil || errors.Is(err, context.Canceled):
		return err
	case c == nil && storage.IsExplained(err):
		return failure.KindOf(err).Errorf("cannot %s: %w", action, err)
	case storage.IsExplained(err):
		return err
	case verb != "write" && (errors.Is(err, fs.ErrNotExist) || liesUnderFile(c, file, err)):
		return storage.MissingError(file)
	case errors.Is(err, fs.ErrPermission):
		return failure.Denied.Errorf("cannot %s: access is denied to the user %s; set HADOOP_USER_NAME, or check the permissions of its folders", action, s.options.User)
	case errors.Is(err, syscall.ENOTEMPTY), errors.Is(err, fs.ErrInvalid), errors.Is(err, fs.ErrExist):
		return failure.IO.Errorf("cannot %s: %s", action, cmp.Or(errors.Unwrap(err), err))
	case errors.As(err, &remote):
		message, _, _ := strings.Cut(remote.Message(), "\n")
		explained := failure.IO.Errorf("cannot %s: the name node answered: %.300s", action, message)
		if kind := remote.Exception(); strings.HasSuffix(kind, ".RetriableException") || strings.HasSuffix(kind, ".StandbyException") || strings.HasSuffix(kind, ".NotReplicatedYetException") {
			return storage.Transient(explained, 0)
		}
		return explained
	}
	s.forget(c)
	return storage.NetworkError(action, strings.Join(s.options.Addresses, " or "), err)
}

// liesUnderFile tells a path whose folder is a file from one that is forbidden. HDFS gives both the same error.
func liesUnderFile(c *hadoop.Client, file string, err error) bool {
	for name := nameOf(file); c != nil && errors.Is(err, fs.ErrPermission) && len(name) > 1; {
		var stat fs.FileInfo
		name = path.Dir(name)
		if stat, err = c.Stat(name); err == nil {
			return !stat.IsDir()
		}
	}
	return false
}
