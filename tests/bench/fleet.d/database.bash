# All that the benchmark knows of the store's tables; docs/internals/storage.md explains them.

# The ids of the blobs of the pools of hours, which are the last that were stored for the hour.
hour_pool_blobs="SELECT id FROM blobs WHERE id >> 60 = 1 ORDER BY id DESC
    LIMIT (SELECT count(*) FROM pools WHERE level = 2)"

# bytes_by_tier DB: prints lines of NAME BYTES. A table's pages, with their unused space, are shared
# out among the tiers by the size of their rows. `hour_pools` is a part of `summary`.
# The pages are added up here because dbstat's own totals (aggregate = TRUE) wrap at 2 GB.
bytes_by_tier() {
    sqlite3 -readonly -separator ' ' "$1" "
        CREATE TEMP TABLE pages AS
            SELECT tbl_name AS name, sum(pgsize) AS bytes
            FROM dbstat JOIN sqlite_schema USING (name) GROUP BY 1;
        CREATE TEMP TABLE content AS
            SELECT 'blobs' AS name, 4 - (id >> 60) AS tier, sum(length(data)) AS size
            FROM blobs GROUP BY 2
            UNION ALL
            SELECT 'windows', level + (level > 1), sum(length(data)) FROM windows GROUP BY 2;
        SELECT 'file', page_count * page_size FROM pragma_page_count, pragma_page_size;
        SELECT 'trees', bytes FROM pages WHERE name = 'chunks';
        SELECT 'receipts', bytes FROM pages WHERE name = 'receipts';
        SELECT 'names', sum(bytes) FROM pages WHERE name IN ('names', 'functions');
        SELECT json_extract('[\"batch\", \"5m\", \"1h\", \"summary\", \"year\"]', '\$[' || tier || ']'),
               sum(1.0 * bytes * size / (SELECT sum(size) FROM content WHERE name = pages.name))
            FROM content JOIN pages USING (name) GROUP BY tier;
        SELECT 'hour_pools', sum(length(data)) + (SELECT sum(length(data)) FROM windows WHERE level = 2)
            FROM blobs WHERE id IN ($hour_pool_blobs) HAVING count(*) > 0;"
}

# copy_back HOURS WHICH_WINDOWS WHICH_POOLS WHICH_BLOBS: prints the SQL for one copy.
copy_back() {
    local ns=$(($1 * 3600 * 10 ** 9)) id=$(($1 << 40))

    echo "INSERT INTO windows SELECT level, start_ns - $ns, serial, origin, cohort, pool + $id, 1, data,
              NULL, NULL FROM windows WHERE start_ns >= (SELECT ns FROM hour) AND ($2);
          INSERT INTO pools SELECT id + $id, level, start_ns - $ns, members, series, NULL, NULL
              FROM pools WHERE start_ns >= (SELECT ns FROM hour) AND ($3);
          INSERT INTO blobs SELECT id - ($1 * 12 << 32), data FROM blobs WHERE id IN ($4);"
}

# extend_to_a_day DB: copies the whole hour of the history back over the 23 hours before it, with
# all that a query of every host for 24 h reads. The aggregator must be stopped.
extend_to_a_day() {
    local hours hour='(SELECT ns FROM hour)' period='(id >> 32 & 0xfffffff) * 300000000000'

    {
        echo "BEGIN; CREATE TEMP TABLE hour AS SELECT max(start_ns) AS ns FROM windows WHERE level = 2;
              CREATE TEMP TABLE pooled AS $hour_pool_blobs;"
        for hours in {1..22}; do
            copy_back "$hours" 'level = 2' 'level = 2' 'SELECT id FROM pooled'
        done
        copy_back 23 "level = 1 AND start_ns < $hour + 3600e9 OR level = 0 AND start_ns < $hour + 300e9" \
            "level = 1 AND start_ns < $hour + 3600e9" \
            "SELECT id FROM blobs WHERE id >> 60 >= 3 AND $period >= $hour
                 AND $period < $hour + iif(id >> 60 = 3, 3600e9, 300e9)"
        echo 'COMMIT;'
    } | sqlite3 -bail "$1"
}
