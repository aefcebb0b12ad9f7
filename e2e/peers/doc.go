// Package peers tests that other engines share eider's tables: through eider
// serve, and in its SQL catalogs. Each is set up by what eider connect prints.
package peers
