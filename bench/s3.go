package main

import (
	"crypto/rand"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/eider-lake/eider/bench/peer"
	"github.com/eider-lake/eider/internal/spell"
	"github.com/eider-lake/eider/internal/syntax"
)

const s3Delay = 30 * time.Millisecond

func (b *bench) tpchOnS3() {
	const cold, warm, local = "eider, cold", "eider, warm", "local tables"
	store, name := b.s3Store(), fmt.Sprintf("tpch-%g", b.scale)
	lake := b.kept(store.unique(name), func(dir string) { b.copyTPCH("--lake", dir, "--warehouse", store.folder(name)) })

	b.behindProxy(store, s3Delay)
	onDisk := b.eider(b.tpchLake())
	queries, work := b.tpchQueries(onDisk), fmt.Sprintf("%s on S3, %d ms a request, ", b.tpchTitle(), s3Delay.Milliseconds())
	engines := b.engines(b.eider(lake), lake, store.folder(name))
	caching := slices.DeleteFunc(slices.Clone(engines), func(e engine) bool { return e.name == spark })
	// The warm ones race alone: the others would push their files out of the system's memory between turns.
	totals := b.raceQueries(queries, append([]entrant{running(warm, b.eider(lake), unchanged), running(local, onDisk, unchanged)}, b.queriesOn(caching)...), checkPublishedAnswer)
	b.report.atMost(work+"warm", totals[warm], totals[local], 1.15)
	b.report.againstEngines(work+"warm", totals[warm], totals, 1)

	anew := func(name string, start func() (*peer.Process, error)) entrant {
		return func(q query) contestant {
			return afresh(name, start, func(p *peer.Process) (peer.Rows, error) { return p.SQL(q.text) })
		}
	}
	entrants := []entrant{anew(cold, func() (*peer.Process, error) {
		check(os.RemoveAll(b.scratch("cold")))
		return b.host.Eider(b.ctx, "--lake", lake, "--cache-dir", b.scratch("cold"))
	})}
	for _, e := range caching {
		entrants = append(entrants, anew(e.name, e.start))
	}
	entrants = append(entrants, b.queriesOn(engines[len(caching):])...)
	if b.wants(pyiceberg) {
		p := b.pyiceberg(lake)
		entrants = append(entrants, func(q query) contestant { return sends(pyiceberg, p, q.forPyiceberg()) })
	}
	if len(entrants) > 1 {
		totals, work = b.raceQueries(queries, entrants, checkPublishedAnswer), work+"each query with an empty cache"
		b.report.faster(work, totals[cold], totals[pyiceberg], 3)
		b.report.againstEngines(work, totals[cold], totals, 1)
	}
}

// loadToS3 watches the staging folder while 2 GB of rows that do not compress are written.
func (b *bench) loadToS3() {
	const bytesPerRow = 75
	store, rows := b.s3Store(), b.count(2<<30/bytesPerRow)
	cache := b.scratch("cache")
	session := b.hold(b.host.Eider(b.ctx, "--lake", b.scratch("lake"), "--warehouse", store.folder("load-"+rand.Text()), "--cache-dir", cache))
	done, peak := make(chan struct{}), make(chan int)
	go func() {
		for most := 0; ; {
			select {
			case <-done:
				peak <- most
				return
			case <-time.After(10 * time.Millisecond):
				most = max(most, countParquet(cache))
			}
		}
	}()
	start := time.Now()
	_, err := session.SQL(fmt.Sprintf(`CREATE TABLE t WITH ('write.target-file-size-bytes' = '%d') AS
		SELECT unhex(sha256(id::VARCHAR)) AS a, unhex(sha256('b' || id)) AS b, hash(id)::HUGEINT // 2 AS c FROM range(%d) r(id)`, b.count(128<<20), rows))
	elapsed := result{median: time.Since(start)}
	close(done)
	staged := <-peak
	check(err)
	written := sql(session, `SELECT count(*), sum(file_size_in_bytes), sum(record_count) FROM "t$files"`)[0]
	expectSame("the rows written and those asked for", peer.Rows{written[2:]}, peer.Rows{{fmt.Sprint(rows)}})
	sql(session, "DROP TABLE t PURGE")
	b.report.add(fmt.Sprintf("A load of %s to S3, in %s files", spell.Size(must(strconv.ParseInt(written[1], 10, 64))), written[0]), elapsed.String(), "",
		fmt.Sprintf("%d staged at most", staged), "at most 3 staged", staged <= 3)
}

func countParquet(folder string) (files int) {
	_ = filepath.WalkDir(folder, func(path string, _ fs.DirEntry, _ error) error { // Files go while it looks.
		if filepath.Ext(path) == ".parquet" {
			files++
		}
		return nil
	})
	return files
}

// columnOnS3 counts what is fetched for one column of a Parquet file that is no table's.
func (b *bench) columnOnS3() {
	store, source := b.s3Store(), b.eider(b.tpchLake())
	file := syntax.Quote(store.folder("plain") + "/lineitem.parquet")
	sql(source, "COPY lineitem TO %s", file)
	needed := must(strconv.ParseInt(sql(source, `SELECT sum(total_compressed_size) + (SELECT footer_size FROM parquet_file_metadata(%s))
		FROM parquet_metadata(%[1]s) WHERE path_in_schema = 'l_extendedprice'`, file)[0][0], 10, 64))
	proxy := b.behindProxy(store, 0)
	const query = "SELECT sum(l_extendedprice) FROM "
	answer := sql(b.hold(b.host.Eider(b.ctx, "--lake", b.scratch("lake"), "--cache-dir", b.scratch("cold"))), query+"%s", file)
	expectSame("the file and its table", answer, sql(source, query+"lineitem"))
	ratio := float64(proxy.parquetBytes.Load()) / float64(needed)
	b.report.add("One column of a plain Parquet file on S3", spell.Size(proxy.parquetBytes.Load()), "the column and the footer: "+spell.Size(needed),
		fmt.Sprintf("%.2f ×", ratio), "at most 1.1 ×", ratio <= 1.1)
}
