package web

import (
	"fmt"
	"time"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/flow"
	"github.com/eider-lake/eider/internal/lake"
	"github.com/eider-lake/eider/internal/syntax"
)

// The sizes of the picture, in pixels.
const (
	boxWidth, boxHeight = 190, 46
	gapAcross, gapDown  = 60, 16
	labelRunes          = 24
)

const runsOnAPage = 50

type pipelinesContent struct {
	Tasks, Followers []box // the followers are views and streams
	Feeds, Boxes     []box
	Arrows           []string // paths
	Width, Height    int
	Runs             []run
}

// box is a node and its place in the picture.
type box struct {
	*flow.Node
	X, Y int
}

// Name is the one that its statements use.
func (b box) Name() string { return lake.TableName(flow.Named(b.ID)) }

// Label fits in the box.
func (b box) Label() string {
	if name := []rune(b.Name()); len(name) > labelRunes {
		return "…" + string(name[len(name)-labelRunes+1:])
	}
	return b.Name()
}

// Link leads to its page.
func (b box) Link() string {
	return object{catalog.Object{Ident: b.ID, View: b.Kind != "table" && b.Kind != syntax.Materialized}}.Link()
}

// Lag is how far it is behind, or "".
func (b box) Lag() string {
	if b.Behind.IsZero() {
		return ""
	}
	return max(time.Second, time.Since(b.Behind).Round(time.Second)).String()
}

// Sources names what feeds it.
func (b box) Sources() (names []string) {
	for _, id := range b.Inputs {
		names = append(names, lake.TableName(flow.Named(id)))
	}
	return names
}

type run struct{ catalog.Run }

// Title names its task or view.
func (r run) Title() string { return lake.TableName(flow.Named(r.Ident)) }

// Took is "" until it has ended.
func (r run) Took() string {
	if r.Ended.IsZero() {
		return ""
	}
	return r.Ended.Sub(r.Started).Round(time.Millisecond).String()
}

func pipelinesPage(v *visit) (*page, error) {
	nodes, runs, err := v.Pipelines(v.ctx)
	if err != nil {
		return nil, err
	}
	content := drawPipelines(nodes)
	for _, r := range runs[:min(len(runs), runsOnAPage)] {
		content.Runs = append(content.Runs, run{r})
	}
	return &page{template: "pipelines", Title: "Pipelines", Content: content}, nil
}

func drawPipelines(nodes map[catalog.Ident]*flow.Node) (c pipelinesContent) {
	placed := map[catalog.Ident]box{}
	for column, layer := range flow.Layers(nodes) {
		for row, n := range layer {
			b := box{n, gapDown + column*(boxWidth+gapAcross), gapDown + row*(boxHeight+gapDown)}
			placed[n.ID], c.Boxes = b, append(c.Boxes, b)
			c.Width, c.Height = b.X+boxWidth+gapDown, max(c.Height, b.Y+boxHeight+gapDown)
		}
	}
	for _, to := range c.Boxes {
		if to.Kind == syntax.Task {
			c.Tasks = append(c.Tasks, to)
		} else if to.Feed != nil {
			c.Feeds = append(c.Feeds, to)
		} else if to.Kind != "table" {
			c.Followers = append(c.Followers, to)
		}
		for _, id := range to.Inputs {
			x, y, endY := placed[id].X+boxWidth, placed[id].Y+boxHeight/2, to.Y+boxHeight/2
			c.Arrows = append(c.Arrows, fmt.Sprintf("M%d %dC%d %[2]d %[4]d %d %d %[5]d", x, y, x+gapAcross/2, to.X-gapAcross/2, endY, to.X))
		}
	}
	return c
}
