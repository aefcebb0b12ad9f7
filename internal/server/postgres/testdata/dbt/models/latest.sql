{{ config(materialized='incremental', unique_key='id') }}
SELECT * FROM {{ ref('people') }}
{% if is_incremental() %} WHERE changed > (SELECT max(changed) FROM {{ this }}) {% endif %}
