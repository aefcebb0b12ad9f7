EXECUTE TASK load_orders;
FROM daily WHERE day = getvariable('day')::DATE;
