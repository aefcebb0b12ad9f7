package catalog

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/storage"
)

// MarksFolder lies in a table's folder, and says which catalogs use that. No row needs it. Spark's clean-up skips such names.
const MarksFolder = "_eider"

const (
	ownerFile   = "owner.json"
	guestPrefix = "guest-"
	maxMarkSize = 64 << 10
)

// ownerMark names the catalog that may delete the files of a folder. With no catalog, the table has none.
type ownerMark struct {
	Holder
	Folder    string `json:"folder"`            // a mark that was copied along with its folder is void
	Crowded   bool   `json:"crowded,omitempty"` // the folder had files before it had the table
	ClaimedMS int64  `json:"claimed-ms,omitempty"`
}

// Guest is a name for the table that does not own it.
type Guest struct {
	Holder
	Folder string `json:"folder"`
	Table  string `json:"table"`
	// File is the metadata file from which it went its own way. All that it needs of the owner's files, that one needs too.
	File   string `json:"metadata-file,omitempty"`
	LeftMS int64  `json:"left-ms,omitempty"` // when it was dropped
	// Idle says that it was registered, and has not committed yet.
	Idle bool `json:"idle,omitempty"`

	path string
}

// Marks are those of one folder.
type Marks struct {
	store  storage.Store
	folder string
	owner  *ownerMark
	guests []Guest
}

// ReadMarks fails if it cannot tell whether a folder has an owner's mark.
func ReadMarks(ctx context.Context, store storage.Store, folder string) (*Marks, error) {
	m := &Marks{store: store, folder: folder}
	var owner ownerMark
	var errOwner error
	var reading sync.WaitGroup
	reading.Go(func() { errOwner = m.read(ctx, m.path(ownerFile), &owner) })
	ownerListed, errList := m.readGuests(ctx)
	reading.Wait()
	switch {
	case errList != nil && !failure.Is(errList, failure.Denied) && !failure.Is(errList, failure.Unsupported):
		return nil, errList
	case errOwner == nil && Depth(store, owner.Folder, folder) == 0:
		m.owner = &owner
	case failure.Is(errOwner, failure.Denied) && errList == nil && !ownerListed: // S3 may deny what is missing.
	case errOwner != nil && !failure.Is(errOwner, failure.NotFound):
		return nil, errOwner
	}
	return m, nil
}

func (m *Marks) path(name string) string { return storage.Join(m.folder, MarksFolder, name) }

func (m *Marks) read(ctx context.Context, file string, into any) error {
	data, err := m.store.Read(ctx, file, maxMarkSize)
	if err == nil && json.Unmarshal(data, into) != nil {
		return failure.Corrupt.Errorf("%s, which says whose the table is, is damaged; delete it", file)
	}
	return err
}

func (m *Marks) write(ctx context.Context, file string, mark any) error {
	data, _ := json.Marshal(mark) // Marks always encode.
	return m.store.Write(ctx, file, data)
}

func (m *Marks) readGuests(ctx context.Context) (ownerListed bool, err error) {
	for info, err := range m.store.List(ctx, m.path("")) {
		if err != nil {
			return false, err
		}
		name, guest := path.Base(info.Path), Guest{path: info.Path}
		if ownerListed = ownerListed || name == ownerFile; !strings.HasPrefix(name, guestPrefix) {
			continue
		}
		if err := m.read(ctx, info.Path, &guest); err != nil && !failure.Is(err, failure.NotFound) {
			return false, err
		} else if err == nil && Depth(m.store, guest.Folder, m.folder) == 0 {
			m.guests = append(m.guests, guest)
		}
	}
	return ownerListed, nil
}

// Marked reports whether the folder has an owner's mark.
func (m *Marks) Marked() bool { return m.owner != nil }

// Since is when the owner's mark was written, by the clock that dates the folder's other files.
func (m *Marks) Since(ctx context.Context) (time.Time, error) {
	info, err := m.store.Stat(ctx, m.path(ownerFile))
	return info.Modified, err
}

// InNoCatalog reports whether the table was made outside every catalog, and none is known to have taken it up.
func (m *Marks) InNoCatalog() bool {
	return m.owner != nil && m.owner.Catalog == "" && len(m.Guests()) == 0
}

// Guests lists those that have not been dropped, but for the idle ones.
func (m *Marks) Guests() []Guest {
	return slices.DeleteFunc(m.Registrations(), func(g Guest) bool { return g.Idle })
}

// Registrations lists the idle ones too.
func (m *Marks) Registrations() []Guest {
	return slices.DeleteFunc(slices.Clone(m.guests), func(g Guest) bool { return g.LeftMS != 0 })
}

// ClaimedMS is when a user claimed the folder with all that it held, or 0.
func (m *Marks) ClaimedMS() int64 {
	if m.owner == nil {
		return 0
	}
	return m.owner.ClaimedMS
}

// SettledMS is the time up to which other catalogs' commits to the table are known to be given up.
func (m *Marks) SettledMS() int64 {
	ms := m.ClaimedMS()
	for _, g := range m.guests {
		if !g.Idle {
			ms = max(ms, g.LeftMS)
		}
	}
	return ms
}

// Own marks the folder as a catalog's, or with the zero Holder as that of a table in none.
func (m *Marks) Own(ctx context.Context, h Holder, crowded bool) error {
	m.owner = &ownerMark{Holder: h, Folder: m.folder, Crowded: crowded}
	return m.write(ctx, m.path(ownerFile), m.owner)
}

// Claim takes the folder from whichever catalog had it, with every file in it.
func (m *Marks) Claim(ctx context.Context, h Holder) error {
	m.owner = &ownerMark{Holder: h, Folder: m.folder, ClaimedMS: time.Now().UnixMilli()}
	if err := m.write(ctx, m.path(ownerFile), m.owner); err != nil {
		return err
	}
	return m.forgetGuests(ctx)
}

func (m *Marks) forgetGuests(ctx context.Context) (err error) {
	for i := 0; i < len(m.guests) && err == nil; i++ {
		err = m.store.Delete(ctx, m.guests[i].path)
	}
	m.guests = nil
	return err
}

// Erase removes the marks of a folder that holds no table any more.
func (m *Marks) Erase(ctx context.Context) error {
	err := cmp.Or(m.forgetGuests(ctx), m.store.Delete(ctx, m.path(ownerFile)))
	if !storage.IsRemote(m.folder) {
		_ = m.store.Delete(ctx, m.path("")) // It stays if a void mark is left in it.
	}
	return err
}

// Visit notes a guest, unless it is noted already.
func (m *Marks) Visit(ctx context.Context, h Holder, id Ident, file string) error {
	if g := m.guest(h, id); g != nil && g.Idle {
		g.Idle, g.File = false, file
		return m.write(ctx, g.path, g)
	}
	return m.note(ctx, h, id, file, false)
}

// Register notes an idle guest, which keeps the owner from collecting the table after a drop.
func (m *Marks) Register(ctx context.Context, h Holder, id Ident, file string) error {
	return m.note(ctx, h, id, file, true)
}

func (m *Marks) note(ctx context.Context, h Holder, id Ident, file string, idle bool) error {
	if m.guest(h, id) != nil {
		return nil
	}
	sum := sha256.Sum256([]byte(h.Catalog + " " + h.Instance + " " + id.String()))
	g := Guest{Holder: h, Folder: m.folder, Table: id.String(), File: file, Idle: idle, path: m.path(fmt.Sprintf("%s%x.json", guestPrefix, sum[:8]))}
	m.guests = append(m.guests, g)
	return m.write(ctx, g.path, g)
}

// Leave notes that a guest was dropped, if it was noted.
func (m *Marks) Leave(ctx context.Context, h Holder, id Ident) error {
	g := m.guest(h, id)
	if g == nil {
		return nil
	}
	g.LeftMS = time.Now().UnixMilli()
	return m.write(ctx, g.path, g)
}

func (m *Marks) guest(h Holder, id Ident) *Guest {
	for i, g := range m.guests {
		if g.is(h) && g.Table == id.String() && g.LeftMS == 0 {
			return &m.guests[i]
		}
	}
	return nil
}
