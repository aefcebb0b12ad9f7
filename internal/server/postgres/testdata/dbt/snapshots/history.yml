snapshots:
  - name: history
    relation: ref('people')
    config: {unique_key: id, strategy: check, check_cols: [name]}
