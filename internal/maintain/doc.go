// Package maintain keeps tables healthy: it checks them, chooses files to
// compact, expires snapshots, deletes files and makes replicas. Whatever moves
// rows is handed in by the engine.
//
// Every file is deleted by Keeper.sweep, which first reads anew what the table
// and its neighbours need, those that can be undropped among them, and deletes nothing if it cannot tell. Before any
// commit that leads there, Keeper.admit makes sure that the table is this catalog's.
// In a catalog that is a format.Collector, Keeper.sweepShared does the same for the whole catalog.
package maintain
