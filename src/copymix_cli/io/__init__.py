"""Readers and writers of every input and output file. No lower layer opens a user's file."""
