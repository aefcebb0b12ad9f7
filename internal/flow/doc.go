// Package flow holds the definitions of what moves data by itself: streams, materialized views, tasks, pipes and mirrors.
//
// A materialized view is stored as a table, and the others as views, so they are committed, granted, renamed
// and dropped as those are. Each definition is a value here; running one is the job of exec/pipeline and of the server.
package flow
