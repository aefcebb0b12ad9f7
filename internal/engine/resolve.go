package engine

import "cmp"

// Resolved spells out where the options lead, as another program must be told:
// a lake folder becomes a catalog and a warehouse, and paths become absolute.
func (o Options) Resolved() (Options, error) {
	a, err := o.address()
	switch scheme := a.scheme(); {
	case scheme == "glue":
		o.Warehouse = absolute(o.Warehouse)
		return o, err
	case err != nil || a.folder == "" && scheme != "sqlite" && scheme != "postgres" && scheme != "postgresql":
		return o, err
	}
	config, err := a.sqlConfig()
	o.Lake, o.Catalog, o.Warehouse = "", cmp.Or(config.URL, "sqlite:"+config.Path), config.Warehouse
	return o, err
}
