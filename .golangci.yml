version: "2"

run:
  tests: true
  relative-path-mode: cfg

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

linters:
  default: standard
  enable: [bodyclose, copyloopvar, depguard, errorlint, misspell, nolintlint, revive, unconvert, unparam]
  disable: [govet] # .ci/run calls go vet itself.

  exclusions:
    rules:
      - linters: [errcheck]
        text: 'Error return value of `(.+\.Close|fmt\.Fprint(f|ln)?)` is not checked'

  settings:
    nolintlint:
      require-explanation: true
      require-specific: true
    revive:
      rules:
        - name: exported
        - name: package-comments

    depguard:
      rules:
        only-duck-imports-duckdb:
          files: [$all, "!**/internal/duck/**", "!**/bench/bare/**"]
          deny:
            - {pkg: github.com/duckdb/, desc: only internal/duck imports DuckDB}
            - {pkg: go.duckdb.org/, desc: only internal/duck imports DuckDB}
        only-tests-import-testenv:
          files: [$all, "!$test", "!**/internal/testenv/**", "!**/storagetest/**"]
          deny:
            - {pkg: github.com/eider-lake/eider/internal/testenv, desc: it is for tests only}

        # Imports point down this list only, though tests may import upward.
        # A rule denies one folder to every package except those above it.
        cli:
          files: [$all, "!$test", "!**/cmd/**", "!**/internal/cli/**"]
          deny: [{pkg: github.com/eider-lake/eider/internal/cli}]
        root:
          files: ["**/internal/**", "!$test", "!**/internal/{cli,testenv}/**"]
          deny: [{pkg: github.com/eider-lake/eider$}]
        server:
          files: ["**/internal/**", "!$test", "!**/internal/{testenv,cli,server}/**"]
          deny: [{pkg: github.com/eider-lake/eider/internal/server}]
        adbc:
          files: ["**/internal/**", "!$test", "!**/internal/adbc/**"]
          deny: [{pkg: github.com/eider-lake/eider/internal/adbc}, {pkg: github.com/apache/arrow-, desc: the command line does without Arrow's libraries}]
        trino:
          files: ["**/internal/**", "!$test", "!**/internal/{testenv,cli,trino}/**"]
          deny: [{pkg: github.com/eider-lake/eider/internal/trino}]
        connect:
          files: ["**/internal/**", "!$test", "!**/internal/{testenv,cli,connect}/**"]
          deny: [{pkg: github.com/eider-lake/eider/internal/connect}]
        engine:
          files: ["**/internal/**", "!$test", "!**/internal/{testenv,cli,adbc,server,engine}/**"]
          deny: [{pkg: github.com/eider-lake/eider/internal/engine}]
        erase:
          files: ["**/internal/**", "!$test", "!**/internal/{testenv,cli,adbc,server,engine,exec/erase}/**"]
          deny: [{pkg: github.com/eider-lake/eider/internal/exec/erase}]
        pipeline:
          files: ["**/internal/**", "!$test", "!**/internal/{testenv,cli,adbc,server,engine,exec/erase,exec/pipeline}/**"]
          deny: [{pkg: github.com/eider-lake/eider/internal/exec/pipeline}]
        convert:
          files: ["**/internal/**", "!$test", "!**/internal/{testenv,cli,adbc,server,engine,exec/convert}/**"]
          deny: [{pkg: github.com/eider-lake/eider/internal/exec/convert}]
        proc:
          files: ["**/internal/**", "!$test", "!**/internal/{testenv,cli,adbc,server,engine,exec/erase,exec/pipeline,exec/convert,exec/proc}/**"]
          deny: [{pkg: github.com/eider-lake/eider/internal/exec/proc}]
        dml:
          files: ["**/internal/**", "!$test", "!**/internal/{testenv,cli,adbc,server,engine,exec/erase,exec/pipeline,exec/convert,exec/proc,exec/dml}/**"]
          deny: [{pkg: github.com/eider-lake/eider/internal/exec/dml}]
        ddl:
          files: ["**/internal/**", "!$test", "!**/internal/{testenv,cli,adbc,server,engine,exec/erase,exec/pipeline,exec/convert,exec/proc,exec/dml,exec/ddl}/**"]
          deny: [{pkg: github.com/eider-lake/eider/internal/exec/ddl}]
        report:
          files: ["**/internal/**", "!$test", "!**/internal/{testenv,cli,adbc,server,engine,exec/erase,exec/pipeline,exec/convert,exec/proc,exec/dml,exec/ddl,exec/report}/**"]
          deny: [{pkg: github.com/eider-lake/eider/internal/exec/report}]
        load:
          files: ["**/internal/**", "!$test", "!**/internal/{testenv,cli,adbc,server,engine,exec/erase,exec/pipeline,exec/convert,exec/proc,exec/dml,exec/ddl,exec/report,exec/load}/**"]
          deny: [{pkg: github.com/eider-lake/eider/internal/exec/load}]
        attached:
          files: ["**/internal/**", "!$test", "!**/internal/{testenv,cli,adbc,server,engine,exec/pipeline,exec/ddl,exec/attached}/**"]
          deny: [{pkg: github.com/eider-lake/eider/internal/exec/attached}]
        source:
          files: ["**/internal/**", "!$test", "!**/internal/{testenv,cli,adbc,server,engine,exec,source}/**"]
          deny: [{pkg: github.com/eider-lake/eider/internal/source}]
        write:
          files: ["**/internal/**", "!$test", "!**/internal/{testenv,cli,adbc,server,engine,exec/erase,exec/pipeline,exec/convert,exec/proc,exec/dml,exec/ddl,exec/report,exec/load,exec/write}/**"]
          deny: [{pkg: github.com/eider-lake/eider/internal/exec/write}]
        query:
          files: ["**/internal/**", "!$test", "!**/internal/{testenv,cli,adbc,server,engine,exec,query}/**"]
          deny: [{pkg: github.com/eider-lake/eider/internal/query}]
        lake:
          files: ["**/internal/**", "!$test", "!**/internal/{testenv,cli,adbc,server,engine,exec,query,lake}/**"]
          deny: [{pkg: github.com/eider-lake/eider/internal/lake}]
        lake-has-no-duckdb:
          files: ["**/internal/lake/**", "!$test"]
          deny: [{pkg: github.com/eider-lake/eider/internal/duck}]
        formats-stay-behind-lake:
          files: ["**/internal/{engine,query,exec}/**", "!$test", "!**/internal/exec/convert/**"]
          deny:
            - {pkg: github.com/eider-lake/eider/internal/format/ducklake, desc: ask through the interfaces of format}
            - {pkg: github.com/eider-lake/eider/internal/format/iceberg, desc: ask through the interfaces of format}
        maintain:
          files: ["**/internal/**", "!$test", "!**/internal/{testenv,cli,adbc,server,engine,exec,query,lake,maintain}/**"]
          deny: [{pkg: github.com/eider-lake/eider/internal/maintain}]
        inspect:
          files: ["**/internal/**", "!$test", "!**/internal/{testenv,cli,adbc,server,engine,exec,query,lake,maintain,inspect}/**"]
          deny: [{pkg: github.com/eider-lake/eider/internal/inspect}]
        access:
          files: ["**/internal/**", "!$test", "!**/internal/{testenv,cli,adbc,server,engine,exec,query,lake,maintain,inspect,access}/**"]
          deny: [{pkg: github.com/eider-lake/eider/internal/access}]
        duck:
          files: ["**/internal/**", "!$test", "!**/internal/{testenv,cli,adbc,server,engine,exec,query,lake,maintain,inspect,access,duck}/**"]
          deny: [{pkg: github.com/eider-lake/eider/internal/duck$}, {pkg: github.com/eider-lake/eider/internal/duck/}]
        format:
          files: ["**/internal/**", "!$test", "!**/internal/{testenv,cli,adbc,server,engine,exec,query,lake,maintain,inspect,access,duck,format}/**"]
          deny: [{pkg: github.com/eider-lake/eider/internal/format}]
        flow:
          files: ["**/internal/**", "!$test", "!**/internal/{testenv,cli,adbc,server,engine,exec,query,lake,maintain,inspect,access,duck,format,flow}/**"]
          deny: [{pkg: github.com/eider-lake/eider/internal/flow}]
        catalog:
          files: ["**/internal/**", "!$test", "!**/internal/{testenv,cli,adbc,server,engine,exec,query,lake,maintain,inspect,access,duck,format,flow,catalog}/**"]
          deny: [{pkg: github.com/eider-lake/eider/internal/catalog}]
        storage:
          files: ["**/internal/**", "!$test", "!**/internal/{testenv,cli,adbc,server,engine,exec,query,lake,maintain,inspect,access,duck,format,flow,catalog,storage}/**"]
          deny: [{pkg: github.com/eider-lake/eider/internal/storage}]
        storage-routing:
          files: ["**/internal/storage/**", "!$test", "!**/internal/storage/storagetest/**"]
          deny: [{pkg: github.com/eider-lake/eider/internal/storage/routing, desc: no store knows of the others}]
        scan:
          files: ["**/internal/**", "!$test", "!**/internal/{testenv,cli,adbc,server,engine,exec,query,lake,maintain,inspect,access,duck,format,flow,catalog,storage,scan}/**"]
          deny: [{pkg: github.com/eider-lake/eider/internal/scan}]
        iceberg:
          files: ["**/internal/**", "!$test", "!**/internal/{testenv,cli,adbc,server,engine,exec,query,lake,maintain,inspect,access,duck,format,flow,catalog,storage,scan,source,textfile,iceberg}/**"]
          deny: [{pkg: github.com/eider-lake/eider/internal/iceberg}]
        parquet:
          files: ["**/internal/**", "!$test", "!**/internal/{testenv,cli,adbc,server,engine,exec,query,lake,maintain,inspect,access,duck,format,flow,catalog,storage,scan,iceberg,parquet}/**"]
          deny: [{pkg: github.com/eider-lake/eider/internal/parquet}]
        avro:
          files: ["**/internal/avro/**", "!$test"]
          allow: [$gostd, github.com/eider-lake/eider/internal/failure, github.com/google/uuid, github.com/klauspost/compress, github.com/parquet-go/parquet-go, github.com/ulikunitz/xz]
        syntax:
          files: ["**/internal/**", "!$test", "!**/internal/{testenv,cli,adbc,server,engine,exec,query,lake,maintain,inspect,access,duck,format,flow,catalog,storage,scan,iceberg,source,syntax,trino,connect}/**"]
          deny: [{pkg: github.com/eider-lake/eider/internal/syntax}]
        failure:
          files: ["**/internal/failure/**", "!$test"]
          allow: [$gostd]
        idle:
          files: ["**/internal/idle/**", "!$test"]
          allow: [$gostd]
        spell:
          files: ["**/internal/spell/**", "!$test"]
          allow: [$gostd]
