package access

import (
	"context"
	"fmt"
	"net/http"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/failure"
)

// The routes that eider's server has beyond the Iceberg REST specification.
const (
	CommandRoute = "/eider/v1/access"
	AuditRoute   = "/eider/v1/audit"
	QueriesRoute = "/eider/v1/queries"
	VolumesRoute = "/eider/v1/volumes"
)

// Caller sends JSON to a REST catalog's server.
type Caller interface {
	Call(ctx context.Context, method, path string, in, out any) error
}

// Remote is Administration, and a catalog.VolumeKeeper, through eider's server.
type Remote struct{ Caller }

// Volume is a catalog.Volume on the wire. With no location, it asks for a drop.
type Volume struct {
	Name     string `json:"name"`
	Location string `json:"location,omitempty"`
	ReadOnly bool   `json:"read-only,omitempty"`
}

// Run implements Administration.
func (r Remote) Run(ctx context.Context, c Command) (*Reply, error) {
	reply := &Reply{}
	err := r.Call(ctx, http.MethodPost, CommandRoute, c, reply)
	// It may be the command's object that is missing, or the route. A list of volumes never lacks its object.
	if mayLackRoute(err) {
		if _, foreign := r.Volumes(ctx); failure.Is(foreign, failure.Unsupported) {
			return nil, foreign
		}
	}
	return reply, err
}

// AuditLog implements Administration.
func (r Remote) AuditLog(ctx context.Context, before int64, limit int) (entries []Entry, err error) {
	err = r.Call(ctx, http.MethodGet, fmt.Sprintf("%s?before=%d&limit=%d", AuditRoute, before, limit), nil, &entries)
	return entries, onlyOurs(err)
}

// QueryHistory implements Administration.
func (r Remote) QueryHistory(ctx context.Context, before int64, limit int) (queries []Query, err error) {
	err = r.Call(ctx, http.MethodGet, fmt.Sprintf("%s?before=%d&limit=%d", QueriesRoute, before, limit), nil, &queries)
	return queries, onlyOurs(err)
}

// Volumes implements catalog.VolumeKeeper.
func (r Remote) Volumes(ctx context.Context) (volumes []catalog.Volume, err error) {
	var listed []Volume
	err = r.Call(ctx, http.MethodGet, VolumesRoute, nil, &listed)
	for _, v := range listed {
		volumes = append(volumes, catalog.Volume(v))
	}
	return volumes, onlyOurs(err)
}

// PutVolume implements catalog.VolumeKeeper.
func (r Remote) PutVolume(ctx context.Context, v catalog.Volume) error {
	return onlyOurs(r.Call(ctx, http.MethodPost, VolumesRoute, Volume(v), nil))
}

// DropVolume implements catalog.VolumeKeeper.
func (r Remote) DropVolume(ctx context.Context, name string) error {
	return r.PutVolume(ctx, catalog.Volume{Name: name})
}

func mayLackRoute(err error) bool {
	return failure.Is(err, failure.NotFound) || failure.Is(err, failure.Unsupported)
}

func onlyOurs(err error) error {
	if mayLackRoute(err) {
		return failure.Unsupported.Errorf("this REST catalog is not served by eider, so it has none of eider's users, grants, volumes or audit log")
	}
	return err
}
