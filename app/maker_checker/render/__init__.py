"""A report as a check run, a comment, Markdown or terminal text. All of a report's text is untrusted."""
