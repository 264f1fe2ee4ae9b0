"""The routines, each written once for all precisions and backends. They see views, never Python arrays."""
