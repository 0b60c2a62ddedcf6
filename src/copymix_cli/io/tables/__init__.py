"""Readers and writers for delimited text, Parquet and Arrow tables, including files edited in a spreadsheet."""
