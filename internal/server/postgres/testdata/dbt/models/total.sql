{{ config(materialized='table') }}
SELECT count(*) AS people FROM {{ ref('named') }}
