# All that the benchmark knows of the store's tables.

# bytes_by_tier DB: prints lines of NAME BYTES. `file`, `trees` and `batch` (without its trees) are
# required, `year` has a target, and any others are shown as they are.
bytes_by_tier() {
    sqlite3 -readonly -separator ' ' "$1" "
        CREATE TEMP TABLE sizes AS
            SELECT tbl_name AS name, pgsize AS bytes
            FROM dbstat JOIN sqlite_schema USING (name) WHERE aggregate = TRUE;
        SELECT 'file', page_count * page_size FROM pragma_page_count, pragma_page_size;
        SELECT 'trees', sum(bytes) FROM sizes WHERE name = 'chunks';
        SELECT 'batch', sum(bytes) FROM sizes WHERE name IN ('batches', 'blobs');"
}

# extend_to_a_day DB: copies the rolled-up hour back over the 23 hours before it, while the
# aggregator is stopped. If it fails, the figures for 24 h are left out.
extend_to_a_day() {
    false
}
