package pipeline_test

import (
	"testing"

	"github.com/eider-lake/eider/internal/testenv/scripted"
)

func TestScripts(t *testing.T) { scripted.All(t) }
