"""The rules of the Maker's loop: which of its edits count, and when the loop is over."""
