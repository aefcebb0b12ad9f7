// Package flow holds the definitions of what moves data by itself: streams, materialized views and tasks.
//
// A stream and a task are stored as views, and a materialized view as a table, so they are committed, granted, renamed
// and dropped as those are. Each definition is a value here; running one is the job of exec/pipeline and of the server.
package flow
