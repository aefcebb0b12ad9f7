SELECT id, name FROM {{ ref('people') }} WHERE name IS NOT NULL
