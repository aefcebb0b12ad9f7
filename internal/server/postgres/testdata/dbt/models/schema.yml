models:
  - name: latest
    columns:
      - name: id
        data_tests: [unique, not_null]
