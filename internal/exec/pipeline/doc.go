// Package pipeline runs the statements on streams, materialized views, tasks, pipes and mirrors, whose definitions are in package flow.
//
// Whatever has read a source moves its cursor in the commit that has its rows, so a step that is repeated or overtaken does nothing twice.
// A refresh that cannot be worked out from the changes is made in full, and says why.
package pipeline
